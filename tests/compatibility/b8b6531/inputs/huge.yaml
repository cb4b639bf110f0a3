apiVersion: v1
kind: Pod
metadata: {name: huge, namespace: batch}
spec:
  schedulerName: weft
  containers: [{name: main, image: example, resources: {limits: {nvidia.com/gpu: 16}}}]
