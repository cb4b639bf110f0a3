// One node: its wiring, its GPUs and their pods.

import { html } from "../dom.js";
import { domainOf, titleOf } from "../domains.js";
import { number, word } from "../format.js";
import { facts, jobLink, moment, notice, queueLink, scopeNote, section, table } from "../parts.js";
import { listRestrictions, reservationsAndWindows } from "../reservations.js";
import { urlOf } from "../urls.js";
import { drawWiring } from "../wiring.js";

/** @import { ClusterMap_Node, NodeDetail } from "proto/weft" */

/**
 * @param {NodeDetail} detail
 * @param {ClusterMap_Node} node
 */
function gpuTable(detail, node) {
  const rows = detail.gpus.map((wiring) => ({ ...wiring, ...node.gpus[wiring.index] }));
  return table(rows, {
    GPU: ({ index }) => index,
    State: ({ detail, allocated = 0, fault }) =>
      detail && [
        detail.state === "SHARED"
          ? `${Math.round(100 * allocated)}% allocated`
          : word(detail.state),
        detail.isGuess && " (weft knows how many GPUs are, but not which)",
        detail.reserved && ", reserved",
        fault && `: ${fault}`,
      ],
    "Measured use": ({ detail }) => detail && detail.use !== "USE_UNSPECIFIED" && word(detail.use),
    Pods: ({ pods = [] }) => pods.map((pod, index) => [index > 0 && ", ", jobLink(pod, "pod")]),
    "#Memory": ({ memoryMib }) => memoryMib && `${Math.round(memoryMib / 1024)} GiB`,
    MIG: ({ migProfiles }) => migProfiles.join(", "),
    "#NUMA": ({ numa }) => numa,
    "NVLink to": ({ nvlinkPeers }) => nvlinkPeers.join(", "),
    "Nearest NICs": ({ nearestNics }) => nearestNics.join(", "),
  });
}

/**
 * The matrix of `nvidia-smi topo -m`.
 * @param {NodeDetail} detail
 */
function linkMatrix({ gpus, nics }) {
  const names = [
    ...gpus.map(({ index }) => `GPU ${index}`),
    ...(gpus[0]?.nicLinks.length ? nics : []),
  ];
  const heads = names.map((name) => html("th", { scope: "col" }, name));
  const rows = gpus.map(({ index, links, nicLinks }) => {
    const cells = [...links, ...nicLinks].map((code) => html("td", {}, code));
    return html("tr", {}, html("th", { scope: "row" }, `GPU ${index}`), cells);
  });
  return [
    html(
      "div",
      { class: "scrolls", tabindex: 0, role: "group", "aria-label": "Links" },
      html("table", { class: "matrix" }, html("tr", {}, html("td"), heads), rows),
    ),
    html(
      "p",
      { class: "quiet" },
      "NV# is that many NVLinks. From near to far, the PCIe paths are PIX (one bridge), PXB " +
        "(several bridges), PHB (a host bridge), NODE (one NUMA node) and SYS (across NUMA nodes).",
    ),
  ];
}

/** @type {import("../main.js").View} */
export const node = {
  under: "cluster",
  title: ({ name }) => `Node ${name ?? ""}`,

  async content({ name }, ask) {
    const reply = await ask("GetNode", { name });
    const { map, isWiringKnown, topologyProblem, pods } = reply.answer;
    const node = map?.nodes[0];
    if (!map || !node) return null;
    const domains = map.levels.map((level, index) => {
      const domain = domainOf(node, index);
      return [
        index > 0 && ", ",
        html("a", { href: urlOf("cluster", { level, domain }) }, titleOf(level, domain)),
      ];
    });
    const podTable = table(pods, {
      Pod: ({ pod }) => pod && jobLink(pod, "pod"),
      Queue: ({ queue }) => queueLink(queue) || "none: another scheduler placed it",
      "#GPUs": ({ gpus }) => number(gpus),
      Indices: ({ indices }) => indices.join(", ") || "not known",
      "Idle since": ({ idleSince }) => moment(idleSince, reply.now),
    });
    return [
      scopeNote(reply),
      facts({
        Model: node.model,
        In: domains.length > 0 && domains,
        Status: listRestrictions(map, reply.now)(node).join(", ") || "Schedulable",
        Allocated: `${number(node.tally?.allocated ?? 0)} of ${node.gpus.length} GPUs`,
      }),
      topologyProblem && notice("note", topologyProblem),
      section(
        "Wiring",
        isWiringKnown
          ? drawWiring(reply.answer)
          : notice(
              "empty",
              "weft does not know how this node is wired.",
              "The node agent, a topology annotation or a profile in the settings would tell it.",
            ),
      ),
      section("GPUs", gpuTable(reply.answer, node)),
      section(
        "Pods",
        pods.length > 0 ? podTable : notice("empty", "No pod has GPUs on this node."),
      ),
      reservationsAndWindows(map, reply.now),
      isWiringKnown && section("Links", linkMatrix(reply.answer)),
    ];
  },
};
