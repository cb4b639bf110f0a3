# A Job is a gang once it sets `gang`. Its size is its parallelism, and its ranks its indices.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        weft.scheduler/gang: train
        weft.scheduler/require-topology: rack
        weft.scheduler/parallelism: tp=8,dp=2
    spec:
      schedulerName: weft
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "600"]
          resources:
            limits: {nvidia.com/gpu: 8}
