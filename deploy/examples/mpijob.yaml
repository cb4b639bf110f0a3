# The workers start whole, and the launcher follows once they are ready.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  slotsPerWorker: 8
  launcherCreationPolicy: WaitForWorkersReady
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          schedulerName: weft
          containers:
            - name: main
              image: busybox
              command: [sleep, "600"]
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: weft
          containers:
            - name: main
              image: busybox
              command: [sleep, "600"]
              resources:
                limits: {nvidia.com/gpu: 8}
