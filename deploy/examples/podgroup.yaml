# A PodGroup written for Volcano. Those of scheduler-plugins, KAI and Kubernetes work alike.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: pair
spec:
  minMember: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-0
  annotations:
    scheduling.k8s.io/group-name: pair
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
    scheduling.k8s.io/group-name: pair
spec:
  schedulerName: weft
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "600"]
      resources:
        limits: {nvidia.com/gpu: 4}
