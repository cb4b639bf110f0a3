# The head and the minimum of workers start whole. The other workers are elastic.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        schedulerName: weft
        containers:
          - name: ray
            image: rayproject/ray
  workerGroupSpecs:
    - groupName: gpu
      replicas: 3
      minReplicas: 2
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          schedulerName: weft
          containers:
            - name: ray
              image: rayproject/ray
              resources:
                limits: {nvidia.com/gpu: 1}
