# The platform team's settings, and one team's own. Try: weft check deploy/quotas.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: platform
  namespace: weft-system
  labels: {weft.scheduler/config: ""}
data:
  settings.yaml: |
    queues:
      - name: research
        namespaces: [vision, vision-*, speech]
        guaranteed: {gpu: 32, gpu/H100: 16}
        limit: {gpu: 64, cpu: 2000, memory: 16Ti}
      - name: serving
        namespaces: [serving]
        guaranteed: {gpu: 8}
    models:
      - {match: H100, watts: 700, costPerHour: 2.5}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: research
  namespace: weft-system
  labels: {weft.scheduler/config: ""}
data:
  settings.yaml: |
    queues:
      - name: vision
        parent: research
        namespaces: [vision, vision-*]
        guaranteed: {gpu: 16}
        limit: {gpu: 48}
        weight: 2
        minRuntime: 10m
        costCenter: cv-412
        grants: [{gpu: 16, until: 2027-01-31T00:00:00Z, note: paper deadline}]
      - name: speech
        parent: research
        namespaces: [speech]
        guaranteed: {gpu: 16}
        maxRuntime: 3d
