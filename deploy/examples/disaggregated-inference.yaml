# Disaggregated inference, as a tree of roles in KAI's PodGroup. A router, one prefill replica and
# two decode replicas start together, and each role stays in one rack. Any more replicas are elastic.
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata:
  name: llm
spec:
  subGroups:
    - name: router
      minMember: 1
    - name: prefill
      minMember: 1
      topologyConstraint: {requiredTopologyLevel: rack}
    - name: decode
      minMember: 2
      topologyConstraint: {requiredTopologyLevel: rack}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm-router
spec:
  replicas: 1
  selector:
    matchLabels: {app: llm-router}
  template:
    metadata:
      labels: {app: llm-router, kai.scheduler/subgroup-name: router}
      annotations: {pod-group-name: llm}
    spec:
      schedulerName: weft
      containers:
        - name: main
          image: busybox
          command: [sleep, infinity]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm-prefill
spec:
  replicas: 2
  selector:
    matchLabels: {app: llm-prefill}
  template:
    metadata:
      labels: {app: llm-prefill, kai.scheduler/subgroup-name: prefill}
      annotations: {pod-group-name: llm}
    spec:
      schedulerName: weft
      containers:
        - name: main
          image: busybox
          command: [sleep, infinity]
          resources:
            limits: {nvidia.com/gpu: 8}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm-decode
spec:
  replicas: 4
  selector:
    matchLabels: {app: llm-decode}
  template:
    metadata:
      labels: {app: llm-decode, kai.scheduler/subgroup-name: decode}
      annotations: {pod-group-name: llm}
    spec:
      schedulerName: weft
      containers:
        - name: main
          image: busybox
          command: [sleep, infinity]
          resources:
            limits: {nvidia.com/gpu: 4}
