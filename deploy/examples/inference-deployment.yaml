# Replicas start one by one, spread over racks and nodes, and off spot nodes where they can.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 2
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      annotations:
        weft.scheduler/class: inference
      labels: {app: serve}
    spec:
      schedulerName: weft
      containers:
        - name: main
          image: busybox
          command: [sleep, "600"]
          resources:
            limits: {nvidia.com/gpu: 1}
