# Two bare pods that start together or not at all.
apiVersion: v1
kind: Pod
metadata:
  name: pair-0
  annotations:
    weft.scheduler/gang: pair
    weft.scheduler/gang-size: "2"
spec:
  schedulerName: weft
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "600"]
      resources:
        limits: {nvidia.com/gpu: 4}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-1
  annotations:
    weft.scheduler/gang: pair
    weft.scheduler/gang-size: "2"
spec:
  schedulerName: weft
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "600"]
      resources:
        limits: {nvidia.com/gpu: 4}
