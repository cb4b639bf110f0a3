version: 1
nodeSelector: {pool: gpu}
levels:
  - {name: spine, label: example.com/spine}
  - {name: rack, label: example.com/rack}
profiles:
  - nodeSelector: {node.kubernetes.io/instance-type: twin}
    topology: |
      $ nvidia-smi topo -m
              GPU0    GPU1    CPU Affinity    NUMA Affinity
      GPU0     X      NV4     0-15            0
      GPU1    NV4      X      0-15            0
restartHold: 5m
evictions: false
unmatched: refuse
usageHalfLife: 2d
reservationTimeout: 90m
queues:
  - name: research
    namespaces: [vision, lab-*]
    guaranteed: {gpu: 4, cpu: 64, memory: 512Gi, gpu/H100: 2}
    limit: {gpu: 12, cpu: 256, memory: 2Ti, gpu/H100: 8}
    grants:
      - {gpu: 4, cpu: 32, memory: 128Gi, gpu/H100: 1, until: "2099-01-31T12:00:00Z", note: a deadline}
    weight: 2.5
    costCenter: cc-research
    minRuntime: 10m
    maxRuntime: 7d
  - name: training
    parent: research
    namespaces: [vision]
    guaranteed: {gpu: 1.5}
power:
  - {level: rack, watts: 20000}
  - {level: rack, domain: r2, watts: 10000}
models:
  - {match: H100, watts: 650, costPerHour: 2.5}
recut:
  - {nodeSelector: {mig: allowed}, cooldown: 30m}
