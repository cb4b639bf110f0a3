queues:
  - {name: all, guaranteed: {gpu: 8, gpu/H100: 4, cpu: 64}, maxRuntime: 3d, costCenter: lab}
  - &team
    name: a
    parent: all
    namespaces: [a-*]
    guaranteed: {gpu: 0.5}
    limit: {gpu: 4, memory: 1Ti}
    grants: [{gpu: 1, until: 2027-01-31, note: n}]
  - {<<: *team, name: b, weight: 2, minRuntime: 5m}
