// The map of the whole cluster.

import { byQueue, byState, byUse } from "../colourings.js";
import { html } from "../dom.js";
import { duration, number } from "../format.js";
import { drawMap, totalOf } from "../map.js";
import {
  choices,
  facts,
  filters,
  jobLink,
  nodeLink,
  notice,
  queueLink,
  scopeNote,
  section,
  table,
} from "../parts.js";
import { reservationsAndWindows } from "../reservations.js";

/** @import { ClusterMap } from "proto/weft" */

/** @param {ClusterMap} map */
function summary({ nodes, tally }) {
  if (!tally) return null;
  const percent = Math.round((100 * tally.allocated) / totalOf(tally));
  const figures = facts({
    Nodes: number(nodes.length),
    GPUs: number(totalOf(tally)),
    Allocated: `${number(tally.allocated)} (${percent}%)`,
    Free: number(tally.free),
    Stranded: number(tally.stranded),
    Failed: number(tally.failed),
    "Bypassing weft": tally.bypassing > 0 && number(tally.bypassing),
    "Rated power": tally.watts > 0 && `${number(tally.watts / 1000)} kW`,
  });
  return html("div", { class: "summary" }, figures);
}

/** @param {ClusterMap} map */
function idlePods({ idlePods }) {
  const rows = table(idlePods, {
    Pod: ({ pod }) => pod && jobLink(pod, "pod"),
    Queue: ({ queue }) => queueLink(queue),
    Node: ({ node }) => nodeLink(node),
    "#GPUs": ({ gpus }) => number(gpus),
    "#Idle for": ({ idleSeconds }) => duration(idleSeconds),
    Status: ({ warned, firstVictim }) =>
      firstVictim ? "Any waiting job may evict it" : warned && "Warned",
  });
  return idlePods.length > 0 && section("Idle pods", rows);
}

/** @type {import("../main.js").View} */
export const cluster = {
  title: () => "Cluster",

  controls: (params) => [
    choices("Colour by", "by", { state: "State", queue: "Queue", use: "Measured use" }, params),
    filters({ find: "Node, model or domain" }, params),
  ],

  async content(params, ask) {
    const reply = await ask("GetClusterMap", { detailed: true });
    const map = reply.answer;
    if (map.nodes.length === 0) {
      return notice(
        "empty",
        "No node has GPUs that weft may use.",
        "A node appears here once its device plugin or DRA driver advertises GPUs.",
      );
    }
    const wanted = (params.find ?? "").toLowerCase();
    const nodes = map.nodes.filter(({ name, model, domains }) =>
      [name, model, ...domains].some((text) => text.toLowerCase().includes(wanted)),
    );
    const colouring = params.by === "queue" ? byQueue : params.by === "use" ? byUse : byState;
    return [
      scopeNote(reply),
      summary(map),
      drawMap(reply, nodes, colouring(map), params),
      reservationsAndWindows(map, reply.now),
      idlePods(map),
    ];
  },
};
