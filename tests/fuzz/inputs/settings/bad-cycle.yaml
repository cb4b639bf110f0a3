queues: [{name: a, parent: b}, {name: b, parent: a}]
