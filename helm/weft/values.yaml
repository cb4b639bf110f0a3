# What pods put in spec.schedulerName. Each release in a cluster needs its own.
schedulerName: weft

# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: weft
  tag: ""  # Default: the chart's appVersion.
  digest: ""  # sha256:..., which wins over the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []  # [{name: my-registry}]

global:
  imageRegistry: ""  # Replaces the registry of weft's image and of kube-scheduler's.
  imagePullSecrets: []

commonLabels: {}  # For every object and pod.

serviceAccount:
  create: true
  name: ""  # Default: weft, or weft-RELEASE.
  annotations: {}
rbac:
  create: true  # false: no roles and no bindings. docs/operations.md says what to grant.
flowSchemas:
  enabled: true  # The API server then throttles weft no more than the cluster's kube-scheduler.

logLevel: info  # debug, info, warning or error

# Lets weft change jobs, so that an evicted job runs again, one that passes its runtime limit does
# not, and a Volcano Job creates its pods. false withholds the permission.
editJobs: true

# Queues, network levels, power budgets and the rest, as in docs/reference.md. They apply without
# a restart.
settings: {}

history:
  maxAge: 30d  # How long the record of an ended workload is kept.

# docs/admission-policies.md describes these.
admissionPolicies:
  # Only weft may write the annotations of its Bindings. Left out where the API is not served.
  protectAnnotations:
    enabled: true
    exemptUsers: []  # [system:serviceaccount:NAMESPACE:NAME]
  # In the chosen namespaces, a GPU pod may not bypass weft.
  requireScheduler:
    enabled: false
    action: Deny  # Or Warn.
  # In the chosen namespaces, GPU pods and gangs' members go to weft. Needs MutatingAdmissionPolicy.
  assignScheduler:
    enabled: false
    gate: true  # Also add the scheduling gate weft.scheduler/admission.
    allPods: false  # Also the pods that ask for no GPU and are in no gang.
  # The chosen namespaces: by name, where * matches anything, by label, or by both at once.
  namespaces: []
  namespaceSelector: {}
  exceptNamespaces: [kube-system, gpu-operator, nvidia-gpu-operator]
  extraGpuResources: []  # Beside NVIDIA's, AMD's and weft's own.
  resourceClaims: true  # A policy cannot read a claim, so a pod with any counts as a GPU pod.
  otherSchedulerNames: []  # Those of the cluster's other installations of weft.

# Each is named SCHEDULERNAME-KEY. Kubernetes lets no one change the value of a class that exists.
priorityClasses:
  create: true
  classes:
    inference:
      value: 2000
      description: Serving. Preempts training and experiments in its own queue.
    training:
      value: 1000
      description: Training. Preempts experiments in its own queue.
    experiment:
      # As a pod with no class. Any lower, and every pod of the default scheduler could preempt it.
      value: 0
      description: Work that can wait, and gives way to inference and training.

# The pods of `weft serve`.
scheduler:
  replicas: 2
  ipv6: false  # Listen on IPv6 too. Needed where a pod's first address is IPv6.
  resources:
    requests: {cpu: 200m, memory: 256Mi}  # No limit: memory grows with the cluster.
  priorityClassName: system-cluster-critical
  podDisruptionBudget: true
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  # Add kubernetes.io/arch if the nodes differ and the image is for one architecture.
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# The stock kube-scheduler in each of those pods.
kubeScheduler:
  enabled: true  # false: the cluster's own kube-scheduler is to call weft, through extender.service.
  image:
    repository: registry.k8s.io/kube-scheduler
    tag: ""  # Default: the cluster's version, without a vendor's suffix.
    digest: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 200m, memory: 256Mi}
  extraArgs: []
  extraEnv: []
  extraVolumeMounts: []  # Of scheduler.extraVolumes.

# Only with kubeScheduler.enabled=false.
extender:
  service:
    type: ClusterIP
    annotations: {}
  certificateDirectory: /etc/kubernetes/weft  # Where that kube-scheduler has the client's Secret.

# What `weft explain` and the like call.
grpc:
  service:
    type: ClusterIP
    annotations: {}
  advertise: ""  # HOST:PORT at which users reach that Service. Default: the leader's pod.
  portForwardSubjects: []  # [{kind: Group, name: ml-users}] may tunnel to the pods instead.
  # Who may read weft's address and CA. A hardened GKE cluster refuses this default.
  endpointSubjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]

tls:
  # generated:    by Helm, or by a Job under `helm template` and Argo CD. Upgrades keep them.
  # cert-manager: issued and renewed by it, from a CA of this release's own.
  # existing:     the Secrets NAME-tls-server and NAME-tls-client, as from scripts/make-secrets.
  source: generated
  clusterDomain: cluster.local
  extraDnsNames: []
  extraIpAddresses: []
  certManager:
    # {kind: ClusterIssuer, name: NAME}, in place of that CA. weft admits any certificate from its CA.
    issuerRef: {}

agent:
  enabled: true
  # discover: beside the stock device plugin.
  # allocate: in place of it, but for the nodes where the GPU Operator still runs its own.
  mode: discover
  # The GPU nodes: those that match any of these, and nodeSelector.
  nodeSelectorTerms:
    - matchExpressions: [{key: nvidia.com/gpu.present, operator: In, values: ["true"]}]
    - matchExpressions: [{key: nvidia.com/gpu.product, operator: Exists}]
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - operator: Exists
  # NVIDIA's runtime puts NVML in the container. "" where it is the default one, and for AMD.
  runtimeClassName: nvidia
  # The GPU Operator's NRI plugin does that instead. It must allow this namespace.
  nri: false
  privileged: false  # For MIG, for AMD, or where SELinux guards the kubelet's sockets.
  hostPID: false  # To tell which of the pods that share a card are idle.
  # For allocate. "": CDI where the GPU Operator uses it, with a spec that the agent writes.
  # none: never CDI. A kind such as nvidia.com/gpu: the devices of that spec, by UUID.
  cdiKind: ""
  mpsDirectory: ""  # The pipe directory of the nodes' MPS daemon. For allocate.
  mpsShmDirectory: ""  # What that daemon has as /dev/shm.
  hostPaths:
    devicePlugins: /var/lib/kubelet/device-plugins
    podResources: /var/lib/kubelet/pod-resources
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  priorityClassName: system-node-critical
  podAnnotations: {}
  podLabels: {}
  serviceAccount:
    create: true
    name: ""  # Default: weft-agent, or weft-RELEASE-agent.
    annotations: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

monitoring:
  workloads: 2000  # The most workloads that have series of their own.

# The first two need the Prometheus Operator, and the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  labels: {}
  runbookUrl: ""  # Where the alerts' runbook is published.
dashboards:
  enabled: false
  namespace: ""  # Where Grafana's sidecar looks. Default: the release's.
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Each list is of NetworkPolicy peers, and an empty one admits anyone.
networkPolicy:
  enabled: false
  grpcFrom: []
  metricsFrom: []
  extenderFrom: []  # Only with kubeScheduler.enabled=false. Otherwise the replicas alone reach it.

# The pod of `helm test`, which weft schedules. It asks for no GPU.
tests:
  enabled: true
  queue: ""  # Needed with `unmatched: refuse`.
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
    - {key: amd.com/gpu, operator: Exists}

uninstall:
  ungatePods: true  # A Job removes the scheduling gate weft.scheduler/admission from waiting pods.
