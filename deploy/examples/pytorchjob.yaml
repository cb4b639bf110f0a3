# The master and the workers are one gang.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          schedulerName: weft
          containers:
            - name: pytorch
              image: busybox
              command: [sleep, "600"]
              resources:
                limits: {nvidia.com/gpu: 8}
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: weft
          containers:
            - name: pytorch
              image: busybox
              command: [sleep, "600"]
              resources:
                limits: {nvidia.com/gpu: 8}
