// Builders of Kubernetes objects, and of snapshots that hold them.

export const NOW = "2026-03-10T12:00:00Z";

const keysOf = (keys) =>
  Object.fromEntries(
    Object.entries(keys).map(([key, value]) => [
      `weft.scheduler/${key}`,
      typeof value === "string" ? value : JSON.stringify(value),
    ]),
  );

export function node(name, { gpus = 8, offered = gpus, labels = {}, keys = {}, spec = {} } = {}) {
  const resources = (count) => ({ "nvidia.com/gpu": String(count), pods: "110", cpu: "128" });
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels, annotations: keysOf(keys) },
    spec,
    status: { capacity: resources(gpus), allocatable: resources(offered) },
  };
}

export function pod(name, gpus, { namespace = "default", keys = {}, ...spec } = {}) {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, annotations: keysOf(keys) },
    spec: {
      schedulerName: "weft",
      containers: [
        { name: "main", image: "main", resources: { limits: { "nvidia.com/gpu": gpus } } },
      ],
      ...spec,
    },
  };
}

export function runningPod(name, nodeName, indices, { keys, ...more } = {}) {
  return pod(name, indices.length, {
    nodeName,
    keys: { gpus: indices.join(","), ...keys },
    ...more,
  });
}

export function settings(document) {
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "settings", labels: { "weft.scheduler/config": "" } },
    data: { "settings.yaml": JSON.stringify(document) },
  };
}

export function snapshot(objects) {
  const stored = objects.map((object, index) => ({
    ...object,
    metadata: {
      uid: object.metadata.name,
      creationTimestamp: new Date(Date.parse(NOW) - 3_600_000 + index).toISOString(),
      ...object.metadata,
    },
  }));
  const all = (kind) => stored.filter((object) => object.kind === kind);
  return {
    kind: "WeftSnapshot",
    version: 1,
    takenAt: NOW,
    namespace: "weft-system",
    schedulerName: "weft",
    collections: {
      "/api/v1/nodes": all("Node"),
      "/api/v1/pods": all("Pod"),
      "/api/v1/namespaces/weft-system/configmaps": all("ConfigMap"),
    },
  };
}

// Racks of 16 nodes, in blocks of 16 racks. Most nodes run two pods, of twelve queues in all.
export function largeCluster(size, { hasLevels = true } = {}) {
  const queues = Array.from({ length: 12 }, (_, index) => ({ name: `team-${index}` }));
  const levels = ["block", "rack"].map((name) => ({ name, label: name }));
  const objects = [settings(hasLevels ? { levels, queues } : { queues })];
  for (let index = 0; index < size; ++index) {
    const labels = { block: `b${index >> 8}`, rack: `r${index >> 4}` };
    const keys = { "bound-queue": queues[(index >> 2) % queues.length].name };
    objects.push(node(`n${index}`, { labels, offered: index % 490 === 7 ? 7 : 8 }));
    if (index % 7 > 0) objects.push(runningPod(`a${index}`, `n${index}`, [0, 1, 2, 3], { keys }));
    if (index % 7 > 1) objects.push(runningPod(`b${index}`, `n${index}`, [4, 5, 6, 7], { keys }));
  }
  return snapshot(objects);
}
