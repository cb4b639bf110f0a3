apiVersion: v1
kind: Pod
metadata: {name: urgent, namespace: batch}
spec:
  schedulerName: weft
  priorityClassName: urgent
  containers: [{name: main, image: example, resources: {limits: {nvidia.com/gpu: 8}}}]
