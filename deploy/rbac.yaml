# What weft's service, its agent and its users need, where they are run by hand.
# Written by scripts/render-manifests from helm/weft.
apiVersion: v1
kind: Namespace
metadata: {name: weft-system}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "weft"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weft
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, devicetaintrules, resourceclaimtemplates]
    verbs: [list, watch]
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  # To ask an autoscaler for a gang's nodes.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests, capacitybuffers]
    verbs: [list, watch, create, delete]
  - {apiGroups: [""], resources: [podtemplates], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # To answer questions: who asks, what they may see, and the priority of a manifest.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  # What pods refer to. A kind is read only once a pod does.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [statefulsets, replicasets, deployments], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, jaxjobs, xgboostjobs, paddlejobs, mpijobs]
    verbs: [list, watch]
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [list, watch]}
  - apiGroups:
      [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh,
       scheduling.run.ai]
    resources: [podgroups]
    verbs: [list, watch]
  # To mark a job that has passed its runtime limit, and to suspend a Kubeflow job while it is evicted.
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [get, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, patch]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, patch]}
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, jaxjobs, xgboostjobs, paddlejobs, mpijobs]
    verbs: [get, patch]
  # To let a Volcano Job create its pods.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, podgroups/status], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weft
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weft}
subjects: [{kind: ServiceAccount, name: "weft", namespace: "weft-system"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weft-settings
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weft-leases
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  # RBAC cannot limit `create` by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["weft"]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weft-settings
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weft-settings}
subjects: [{kind: ServiceAccount, name: "weft", namespace: "weft-system"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weft-leases
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weft-leases}
subjects: [{kind: ServiceAccount, name: "weft", namespace: "weft-system"}]
---
# To read the CA of users' client certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weft-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: "weft", namespace: "weft-system"}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "weft-agent"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weft-agent
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weft-agent
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weft-agent}
subjects: [{kind: ServiceAccount, name: "weft-agent", namespace: "weft-system"}]
---
# How `weft explain` and the like find the service: an address and a CA, neither of them secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weft-endpoint-reader
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [weft-endpoint], verbs: [get]}
---
# For users who cannot reach pods' addresses. Over WebSockets, the verb for a tunnel is `get`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weft-port-forward
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weft-endpoint-reader
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weft-endpoint-reader}
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
