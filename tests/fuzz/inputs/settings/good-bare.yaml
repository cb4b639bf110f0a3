version: 1
nodeSelector: &pool {pool: gpu}
levels: [{name: rack, label: example.com/rack}]
restartHold: 2m
evictions: false
unmatched: refuse
usageHalfLife: 1d
reservationTimeout: 1h
power: [{level: rack, domain: r1, watts: 4e4}]
models: [{match: H100, watts: 700, costPerHour: 2.5}]
recut: [{nodeSelector: *pool, cooldown: 5m}]
profiles:
  - topology: |
      GPU0 CPU Affinity
      GPU0 X 0-3
