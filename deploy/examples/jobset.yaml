# All of a JobSet's pods are one gang.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              schedulerName: weft
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox
                  command: [sleep, "600"]
                  resources:
                    limits: {nvidia.com/gpu: 4}
