{{- $name := include "weft.name" . -}}
{{- $account := include "weft.serviceAccountName" . -}}
{{ include "weft.serviceAccount" (list . $account .Values.serviceAccount) }}
{{- if include "weft.isOn" (.Values.rbac).create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "weft.clusterMetadata" (list . "") }}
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
  {{- if ne (toString .Values.editJobs) "false" }}
  # To mark a job that has passed its runtime limit, and to suspend a Kubeflow job while it is evicted.
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [get, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, patch]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, patch]}
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, jaxjobs, xgboostjobs, paddlejobs, mpijobs]
    verbs: [get, patch]
  # To let a Volcano Job create its pods.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, podgroups/status], verbs: [get, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "weft.clusterMetadata" (list . "") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "weft.subjects" (list . $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "weft.metadata" (list . "-settings") }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "weft.metadata" (list . "-settings") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-settings}
{{ include "weft.subjects" (list . $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "weft.metadata" (list . "-leases") }}
rules:
  # RBAC cannot limit `create` by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote .Values.schedulerName }}{{ if .Values.kubeScheduler.enabled }}, "{{ .Values.schedulerName }}-kube-scheduler"{{ end }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "weft.metadata" (list . "-leases") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leases}
{{ include "weft.subjects" (list . $account) }}
---
# To read the CA of users' client certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-authentication-reader
  namespace: kube-system
  labels:
    {{- include "weft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
{{ include "weft.subjects" (list . $account) }}
{{- if .Values.kubeScheduler.enabled }}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
# The cluster's own role, since what kube-scheduler watches changes with each version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "weft.clusterMetadata" (list $ (printf "-%s" .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
{{ include "weft.subjects" (list $ $account) }}
{{- end }}
{{- end }}
{{- end }}
