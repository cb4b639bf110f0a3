kind: List
items:
  - kind: ConfigMap
    metadata: {name: a, labels: {weft.scheduler/config: ""}}
    data:
      a.yaml: |
        queues: [{name: a}]
    binaryData: {b.yaml: dmVyc2lvbjogMQ==}
---
{"kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"x": "other: \u00e9"}}
