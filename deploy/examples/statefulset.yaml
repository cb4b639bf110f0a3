# With podManagementPolicy: Parallel the pods are created together, and so start together.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shards
spec:
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: shards}
  template:
    metadata:
      annotations:
        weft.scheduler/gang: shards
      labels: {app: shards}
    spec:
      schedulerName: weft
      containers:
        - name: main
          image: busybox
          command: [sleep, "600"]
          resources:
            limits: {nvidia.com/gpu: 2}
