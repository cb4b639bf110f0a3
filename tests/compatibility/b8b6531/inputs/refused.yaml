queues: [{name: orphan, parent: missing}]
