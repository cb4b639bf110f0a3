// The ways to colour a GPU on the map. Each colour has a shape or a glyph too, so that no meaning
// rests on colour alone.

/** @import { ClusterMap, ClusterMap_Gpu, ClusterMap_Node, PodName, Workload } from "proto/weft" */

/**
 * @typedef {object} Mark
 * @property {string} style A class of map.css.
 * @property {string} glyph
 * @property {string} label
 */

/**
 * @typedef {object} Colouring
 * @property {Mark[]} marks In the order of the legend.
 * @property {(gpu: ClusterMap_Gpu, node: ClusterMap_Node) => Mark} markOf
 */

/** @type {(style: string, glyph: string, label: string) => Mark} */
const mark = (style, glyph, label) => ({ style, glyph, label });

const QUEUE_COLOURS = 8;
const STATES = {
  ALLOCATED: mark("allocated", "", "allocated"),
  SHARED: mark("shared", "", "partly allocated"),
  FREE: mark("free", "", "free"),
  STRANDED: mark("stranded", "/", "stranded"),
  FAILED: mark("failed", "×", "failed"),
};
const UNUSED = [STATES.FREE, STATES.STRANDED, STATES.FAILED];

/** @param {ClusterMap_Gpu} gpu */
function stateOf({ detail }) {
  return !detail || detail.state === "STATE_UNSPECIFIED" ? STATES.FREE : STATES[detail.state];
}

/**
 * Applies `markOf` to the GPUs that are in use, and shows the others by their state.
 * @param {Mark[]} marks
 * @param {Colouring["markOf"]} markOf
 * @returns {Colouring}
 */
function ofUsedGpus(marks, markOf) {
  return {
    marks: [...marks, ...UNUSED],
    markOf: (gpu, node) => (UNUSED.includes(stateOf(gpu)) ? stateOf(gpu) : markOf(gpu, node)),
  };
}

/** @returns {Colouring} */
export const byState = () => ({ marks: Object.values(STATES), markOf: stateOf });

export function byUse() {
  const busy = mark("busy", "", "measured, and not idle");
  const idle = mark("idle", "z", "idle");
  const unknown = mark("other", "?", "not measured");
  return ofUsedGpus([busy, idle, unknown], ({ detail }) => {
    if (detail?.use === "IDLE") return idle;
    return detail?.use === "NOT_IDLE" ? busy : unknown;
  });
}

/**
 * A, B, and after Z: AA, AB.
 * @param {number} index
 * @returns {string}
 */
function letters(index) {
  const last = String.fromCharCode(65 + (index % 26));
  return index < 26 ? last : letters(Math.floor(index / 26) - 1) + last;
}

/**
 * A queue gets its mark when it is first seen on a GPU, and keeps it while the page is open.
 * @type {Map<string, Mark>}
 */
const queueMarks = new Map();

/** @param {ClusterMap} map */
export function byQueue({ nodes }) {
  const names = new Set(
    nodes.flatMap(({ gpus }) => gpus.flatMap((gpu) => gpu.detail?.queues ?? [])),
  );
  for (const queue of [...names].sort(new Intl.Collator("en", { numeric: true }).compare)) {
    if (queueMarks.has(queue)) continue;
    const index = queueMarks.size;
    queueMarks.set(queue, mark(`queue-${index % QUEUE_COLOURS}`, letters(index), queue));
  }
  const several = mark("other", "+", "shared by several queues");
  const none = mark("other", "?", "in no queue, or not known");
  return ofUsedGpus([...queueMarks.values(), several, none], ({ detail }) => {
    const [queue = "", another] = detail?.queues ?? [];
    return another ? several : (queueMarks.get(queue) ?? none);
  });
}

/** @param {PodName | undefined} pod */
const keyOf = (pod) => (pod?.name ? `${pod.namespace}/${pod.name}` : "");

/**
 * Shows the GPUs that some workloads have or will have, and those of the pods in their way.
 * @param {ClusterMap} map
 * @param {Workload[]} workloads
 * @param {boolean} isPlan The workloads do not exist, and so own none of the map's reservations.
 * @returns {Colouring & { nodes: Set<string> }} `nodes` are those that are involved.
 */
export function byWorkload(map, workloads, isPlan) {
  const own = mark("own", "●", isPlan ? "would get" : "allocated to it");
  const taken = mark("victim", "◆", "taken from a victim");
  const reserved = mark("promised", "R", "reserved for it");
  const victim = mark("victim", "E", "freed by an eviction");
  const awaited = mark("idle", "W", "used by a pod that it waits for");
  const other = mark("other", "", "in use");

  /** @type {Map<string, Map<number, Mark>>} */
  const places = new Map();
  /** @type {(node: string, gpus: number[], kind: Mark) => void} */
  const add = (node, gpus, kind) => {
    const marks = places.get(node) ?? new Map();
    gpus.forEach((gpu) => marks.set(gpu, kind));
    if (node) places.set(node, marks);
  };
  /** @type {Map<string, Mark>} */
  const blockers = new Map();
  for (const workload of workloads) {
    for (const { workload: owner, isGang, places } of isPlan ? [] : map.reservations) {
      if (keyOf(owner) !== keyOf(workload) || isGang !== workload.isGang) continue;
      places.forEach(({ node, gpus }) => add(node, gpus, reserved));
    }
    for (const { node, gpus, state } of workload.members) {
      if (state !== "ENDED") add(node, gpus, isPlan || state !== "WAITING" ? own : reserved);
    }
    for (const { pod, node, evicted } of workload.blockers) {
      add(node, [], other);
      if (keyOf(pod)) blockers.set(keyOf(pod), evicted ? victim : awaited);
    }
  }

  const rest = ofUsedGpus([other], () => other);
  return {
    nodes: new Set(places.keys()),
    marks: [own, taken, reserved, victim, awaited, ...rest.marks],
    markOf(gpu, node) {
      const place = places.get(node.name)?.get(gpu.index);
      const blocker = gpu.pods.map((pod) => blockers.get(keyOf(pod))).find(Boolean);
      if (place && blocker === victim) return taken;
      return blocker ?? place ?? rest.markOf(gpu, node);
    },
  };
}
