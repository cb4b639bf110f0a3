# All of weft but its certificates, which scripts/make-secrets makes. See docs/operations.md.
# Written by scripts/render-manifests from helm/weft.
apiVersion: v1
kind: Namespace
metadata: {name: weft-system}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: weft-experiment
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
value: 0
preemptionPolicy: PreemptLowerPriority
description: "Work that can wait, and gives way to inference and training."
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: weft-inference
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
value: 2000
preemptionPolicy: PreemptLowerPriority
description: "Serving. Preempts training and experiments in its own queue."
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: weft-training
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
value: 1000
preemptionPolicy: PreemptLowerPriority
description: "Training. Preempts experiments in its own queue."
---
# GKE admits these classes outside kube-system only where a quota names them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: weft-critical-pods
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical","system-node-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weft
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: weft
      app.kubernetes.io/instance: "weft"
      app.kubernetes.io/component: scheduler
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
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "weft"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: weft-kube-scheduler
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection:
      qps: 500
      burst: 1000
    leaderElection:
      leaderElect: true
      resourceName: weft-kube-scheduler
      resourceNamespace: "weft-system"
    percentageOfNodesToScore: 1
    profiles:
      - schedulerName: "weft"
        plugins:
          multiPoint:
            disabled:
              - name: DefaultPreemption
          postFilter:
            disabled:
              - name: DefaultPreemption
    extenders:
      - urlPrefix: https://127.0.0.1:8888
        filterVerb: filter
        prioritizeVerb: prioritize
        bindVerb: bind
        preemptVerb: preempt
        weight: 121
        httpTimeout: 300s
        nodeCacheCapable: true
        ignorable: false
        enableHTTPS: true
        tlsConfig:
          caFile: /etc/weft/tls/ca.crt
          certFile: /etc/weft/tls/tls.crt
          keyFile: /etc/weft/tls/tls.key
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: weft-settings
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    weft.scheduler/config: ""
data:
  settings.yaml: |
    {}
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
  name: weft-agent
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weft-agent}
subjects: [{kind: ServiceAccount, name: "weft-agent", namespace: "weft-system"}]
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
# The cluster's own role, since what kube-scheduler watches changes with each version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weft-kube-scheduler
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: "weft", namespace: "weft-system"}]
---
# The cluster's own role, since what kube-scheduler watches changes with each version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weft-volume-scheduler
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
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
    resourceNames: ["weft", "weft-kube-scheduler"]
    verbs: [get, update]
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
---
apiVersion: v1
kind: Service
metadata:
  name: weft-grpc
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: grpc
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: weft
    app.kubernetes.io/instance: "weft"
    app.kubernetes.io/component: scheduler
  ports:
    - name: grpc
      port: 9889
      targetPort: grpc
---
apiVersion: v1
kind: Service
metadata:
  name: weft-metrics
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: weft
    app.kubernetes.io/instance: "weft"
    app.kubernetes.io/component: scheduler
  ports:
    - name: metrics
      port: 9888
      targetPort: metrics
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: weft-agent
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  selector:
    matchLabels:
      app.kubernetes.io/component: agent
      app.kubernetes.io/instance: weft
      app.kubernetes.io/name: weft
      weft.scheduler/agent-mode: discover
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: weft
        app.kubernetes.io/name: weft
        weft.scheduler/agent-mode: discover
    spec:
      serviceAccountName: "weft-agent"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      runtimeClassName: nvidia
      tolerations:
      - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                - key: nvidia.com/gpu.present
                  operator: In
                  values:
                  - "true"
                - key: nvidia.com/gpu.deploy.device-plugin
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.gpu-feature-discovery
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.dcgm-exporter
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.client
                  operator: NotIn
                  values:
                  - "true"
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
              - matchExpressions:
                - key: nvidia.com/gpu.product
                  operator: Exists
                - key: nvidia.com/gpu.deploy.device-plugin
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.gpu-feature-discovery
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.dcgm-exporter
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.client
                  operator: NotIn
                  values:
                  - "true"
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
      containers:
        - name: agent
          image: "weft:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [weft, agent]
          args:
            - --mode=discover
            - --kubelet-dir=/var/lib/kubelet
            - --sysfs=/host/sys
            - --metrics-listen=:9888
            - --log-level=info
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # NVIDIA's runtime then shows it NVML and every card, and no card is taken.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 9888}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0  # The kubelet's sockets are root's.
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: sysfs, mountPath: /host/sys, readOnly: true}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        - name: sysfs
          hostPath: {path: /sys, type: Directory}
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources", type: Directory}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: weft-agent-operator
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  selector:
    matchLabels:
      app.kubernetes.io/component: agent
      app.kubernetes.io/instance: weft
      app.kubernetes.io/name: weft
      weft.scheduler/agent-mode: discover-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: weft
        app.kubernetes.io/name: weft
        weft.scheduler/agent-mode: discover-operator
    spec:
      serviceAccountName: "weft-agent"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        nvidia.com/gpu.deploy.client: "true"
      priorityClassName: system-node-critical
      runtimeClassName: nvidia
      tolerations:
      - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                - key: nvidia.com/gpu.present
                  operator: In
                  values:
                  - "true"
                - key: nvidia.com/gpu.deploy.device-plugin
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.gpu-feature-discovery
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.dcgm-exporter
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
              - matchExpressions:
                - key: nvidia.com/gpu.product
                  operator: Exists
                - key: nvidia.com/gpu.deploy.device-plugin
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.gpu-feature-discovery
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
                - key: nvidia.com/gpu.deploy.dcgm-exporter
                  operator: NotIn
                  values:
                  - paused-for-driver-upgrade
                  - paused-for-mig-change
      containers:
        - name: agent
          image: "weft:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [weft, agent]
          args:
            - --mode=discover
            - --kubelet-dir=/var/lib/kubelet
            - --sysfs=/host/sys
            - --metrics-listen=:9888
            - --log-level=info
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # NVIDIA's runtime then shows it NVML and every card, and no card is taken.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 9888}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0  # The kubelet's sockets are root's.
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: sysfs, mountPath: /host/sys, readOnly: true}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        - name: sysfs
          hostPath: {path: /sys, type: Directory}
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources", type: Directory}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weft
  namespace: "weft-system"
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: weft
      app.kubernetes.io/instance: "weft"
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/instance: weft
        app.kubernetes.io/name: weft
      annotations:
        checksum/kube-scheduler: e118ddbd984c95c2cfbf4c7947d755ca14eec80d04bb13bcde730870d4c7a382
        kubectl.kubernetes.io/default-container: weft
    spec:
      serviceAccountName: "weft"
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        # Unlike anti-affinity, this lets a cluster of one node run both, and a rollout surge.
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weft
              app.kubernetes.io/instance: "weft"
              app.kubernetes.io/component: scheduler
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weft
              app.kubernetes.io/instance: "weft"
              app.kubernetes.io/component: scheduler
      containers:
        - name: weft
          image: "weft:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [weft, serve]
          args:
            - --scheduler-name=weft
            - --leader-elect
            - --listen=:8888
            - --grpc-listen=:9889
            - --metrics-listen=:9888
            - --tls-cert=/etc/weft/tls/tls.crt
            - --tls-key=/etc/weft/tls/tls.key
            - --client-ca=/etc/weft/tls/ca.crt
            - --log-level=info
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: extender, containerPort: 8888}
            - {name: grpc, containerPort: 9889}
            - {name: metrics, containerPort: 9888}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests:
              cpu: 200m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: server-tls, mountPath: /etc/weft/tls, readOnly: true}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/weft/kube-scheduler/config.yaml
            - --secure-port=10259
          ports:
            - {name: kube-scheduler, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: kube-scheduler, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          # It calls only this pod's weft. If that is down, it must stop and give up its Lease, so that
          # the other replica's leads. A port's name would be looked up in this container alone.
          livenessProbe:
            httpGet: {path: /healthz, port: 9888}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            requests:
              cpu: 200m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: kube-scheduler, mountPath: /etc/weft/kube-scheduler, readOnly: true}
            - {name: client-tls, mountPath: /etc/weft/tls, readOnly: true}
      volumes:
        - name: server-tls
          secret: {secretName: weft-tls-server}
        - name: client-tls
          secret: {secretName: weft-tls-client}
        - name: kube-scheduler
          configMap: {name: weft-kube-scheduler}
---
# Outside kube-system, an account's Leases would wait in one queue with its Bindings and Events. These
# give weft and its kube-scheduler the priority levels that the cluster's own kube-scheduler has.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: weft-leader-election
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{"kind":"ServiceAccount","serviceAccount":{"name":"weft","namespace":"weft-system"}}]
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["weft-system"]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: weft
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 850
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: [{"kind":"ServiceAccount","serviceAccount":{"name":"weft","namespace":"weft-system"}}]
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
---
# The annotations of a Binding are all that weft knows of a pod's GPUs and terms after a restart.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: weft-protect-annotations
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status, pods/binding, bindings]
        scope: Namespaced
  matchConditions:
    - name: not-exempt
      expression: "!(request.userInfo.username in [\"system:serviceaccount:weft-system:weft\"])"
  variables:
    - name: keys
      expression: |-
        ['format', 'gpus', 'nics', 'numa', 'slices', 'start', 'bound-gang', 'bound-queue', 'bound-at',
         'bound-runtime', 'bound-cost-center', 'bound-preemptible'].map(name, 'weft.scheduler/' + name)
    - name: after
      expression: "has(object.metadata.annotations) ? dyn(object.metadata.annotations) : {}"
    - name: before
      expression: "oldObject != null && has(oldObject.metadata.annotations) ? dyn(oldObject.metadata.annotations) : {}"
    - name: isBinding
      expression: request.kind.kind == 'Binding'
    - name: hasNode
      expression: "!variables.isBinding && has(dyn(object).spec.nodeName) && dyn(object).spec.nodeName != ''"
    # The keys that are added or changed, or removed from a bound pod.
    - name: written
      expression: |-
        variables.keys.filter(key, key in variables.after
          ? !(key in variables.before) || variables.before[key] != variables.after[key]
          : key in variables.before && variables.hasNode)
  validations:
    - expression: request.operation != 'UPDATE' || size(variables.written) == 0
      messageExpression: "'only weft may add, change or remove the annotation ' + variables.written[0]"
      reason: Forbidden
    # A copy of a pod may keep the annotations if weft is to bind it, since weft overwrites them.
    - expression: |-
        request.operation != 'CREATE' || variables.isBinding || size(variables.written) == 0 ||
        (!variables.hasNode && dyn(object).spec.schedulerName in ["weft"])
      messageExpression: >-
        'only weft may set the annotation ' + variables.written[0] + ' on a pod that has a nodeName or
        another scheduler: remove the annotation, or remove nodeName and set schedulerName: weft'
      reason: Forbidden
    # Another installation, or a weft that is run by hand, is known by two rights that kube-scheduler
    # and tenants lack. The cost limit of an expression allows no third check.
    - expression: |-
        !variables.isBinding || size(variables.written) == 0 ||
        (authorizer.group('').resource('pods').subresource('eviction').check('create').allowed() &&
         authorizer.group('').resource('nodes').check('patch').allowed())
      messageExpression: "'only weft may write the annotation ' + variables.written[0] + ' in a Binding'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: weft-protect-annotations
  labels:
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
spec:
  policyName: weft-protect-annotations
  validationActions: [Deny]
