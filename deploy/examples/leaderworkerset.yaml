# Each group is a gang, kept tight, while the groups are spread.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      metadata:
        annotations:
          weft.scheduler/class: inference
      spec:
        schedulerName: weft
        containers:
          - name: main
            image: busybox
            command: [sleep, "600"]
            resources:
              limits: {nvidia.com/gpu: 8}
