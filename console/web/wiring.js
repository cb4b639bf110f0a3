// Draws how a node is wired: its GPUs in a box for each NUMA node, NVLink above and NICs below.

import { html, svg } from "./dom.js";

/** @import { NodeDetail, NodeDetail_Gpu as Gpu } from "proto/weft" */

/** @typedef {(index: number) => number} Position The centre of the GPU with that index. */

const MARGIN = 16;
const STEP = 104;
const BOX = { width: 80, height: 40 };
const BAR_HEIGHT = 26;
const NIC_HEIGHT = 24;
const NIC_GAP = 64;

/**
 * @param {string} style
 * @param {{ x: number, y: number, width: number, height: number }} frame `x` is its centre.
 * @param {string} label
 */
function box(style, { x, y, width, height }, label) {
  return svg(
    "g",
    { class: style },
    svg("rect", { x: x - width / 2, y, width, height, rx: 5 }),
    svg("text", { x, y: y + height / 2 }, label),
  );
}

/**
 * The sets of three or more GPUs that all have NVLink to one another, and to no others.
 * @param {Gpu[]} gpus
 */
function findMeshes(gpus) {
  const byPeers = Map.groupBy(gpus, ({ index, nvlinkPeers }) =>
    [index, ...nvlinkPeers].sort().join(),
  );
  return [...byPeers.values()].filter(
    (mesh) => mesh.length > 2 && mesh[0]?.nvlinkPeers.length === mesh.length - 1,
  );
}

/**
 * A bar stands for a mesh, whose arcs could not be told apart.
 * @param {Gpu[]} mesh
 * @param {Position} xOf
 * @param {number} top That of the GPUs.
 * @param {number} y That of the bar.
 */
function drawMesh(mesh, xOf, top, y) {
  const xs = mesh.map(({ index }) => xOf(index));
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const frame = { x: (left + right) / 2, y, width: right - left + BOX.width, height: BAR_HEIGHT };
  const codes = new Set(
    mesh.flatMap(({ links, nvlinkPeers }) => nvlinkPeers.map((peer) => links[peer])),
  );
  return [
    xs.map((x) => svg("path", { class: "nvlink", d: `M${x} ${y}V${top}` })),
    box("mesh", frame, `${[...codes].join(", ")} between these ${mesh.length} GPUs`),
  ];
}

/**
 * @param {Gpu[]} gpus
 * @param {Position} xOf
 * @param {number} top
 */
function drawArcs(gpus, xOf, top) {
  return gpus.map(({ index, links, nvlinkPeers }) =>
    nvlinkPeers
      .filter((peer) => peer > index)
      .map((peer) => {
        const [from, to] = [xOf(index), xOf(peer)];
        const rise = (top - MARGIN) * Math.min(0.9, Math.sqrt(Math.abs(to - from) / (STEP * 10)));
        const d = `M${from} ${top}Q${(from + to) / 2} ${top - 2 * rise} ${to} ${top}`;
        return [
          svg("path", { class: "nvlink", d }),
          svg("text", { class: "code", x: (from + to) / 2, y: top - rise - 9 }, links[peer]),
        ];
      }),
  );
}

/**
 * Each NIC lies as near as it can to the GPUs whose nearest NIC it is.
 * @param {Gpu[]} gpus In the order in which they are drawn.
 * @param {Position} xOf
 * @param {number} bottom That of the GPUs.
 */
function drawNics(gpus, xOf, bottom) {
  const pairs = gpus.flatMap(({ index, nearestNics }) =>
    nearestNics.map((nic) => ({ nic, x: xOf(index) })),
  );
  let right = 0;
  const drawing = [...Map.groupBy(pairs, ({ nic }) => nic)].map(([nic, ends]) => {
    const width = Math.max(BOX.width, 8 * nic.length + 12);
    const middle = ends.reduce((sum, { x }) => sum + x, 0) / ends.length;
    const x = Math.max(middle, right + 8 + width / 2);
    right = x + width / 2;
    return [
      ends.map((end) =>
        svg("path", { class: "pcie", d: `M${end.x} ${bottom}L${x} ${bottom + NIC_GAP}` }),
      ),
      box("nic", { x, y: bottom + NIC_GAP, width, height: NIC_HEIGHT }, nic),
    ];
  });
  return { drawing, right };
}

/** @param {NodeDetail} node */
export function drawWiring(node) {
  const gpus = node.gpus.toSorted((a, b) => (a.numa ?? -1) - (b.numa ?? -1) || a.index - b.index);
  /** @type {Position} */
  const xOf = (index) => MARGIN + STEP * (gpus.findIndex((gpu) => gpu.index === index) + 0.5);
  const meshes = findMeshes(gpus);
  const linked = gpus.filter((gpu) => gpu.nvlinkPeers.length > 0 && !meshes.flat().includes(gpu));
  const top = MARGIN + Math.max(linked.length > 0 ? 110 : 0, 20 + meshes.length * (BAR_HEIGHT + 6));
  const bottom = top + BOX.height;

  const numaNodes = [...Map.groupBy(gpus, ({ numa }) => numa)].map(([numa, some]) => {
    const x = xOf(some[0]?.index ?? 0) - STEP / 2 + 4;
    const frame = { x, y: top - 12, width: STEP * some.length - 8, height: BOX.height + 40, rx: 8 };
    const label = svg("text", { x: x + frame.width / 2, y: bottom + 15 }, `NUMA ${numa}`);
    return numa !== undefined && svg("g", { class: "numa" }, svg("rect", frame), label);
  });
  const boxes = gpus.map(({ index }) => {
    const { failed, pods } = node.map?.nodes[0]?.gpus[index] ?? {};
    const style = `device ${failed ? "broken" : pods?.length ? "in-use" : ""}`;
    return box(style, { x: xOf(index), y: top, ...BOX }, `${failed ? "× " : ""}GPU ${index}`);
  });
  const nics = drawNics(gpus, xOf, bottom);
  const width = Math.max(STEP * gpus.length + MARGIN, nics.right) + MARGIN;
  const height = bottom + MARGIN + (nics.right > 0 ? NIC_GAP + NIC_HEIGHT : 28);
  const label = "A diagram of the node's wiring. The tables below have the same facts.";
  return html(
    "div",
    { class: "scrolls", tabindex: 0, role: "img", "aria-label": label },
    svg(
      "svg",
      { class: "wiring", width, height, viewBox: `0 0 ${width} ${height}` },
      numaNodes,
      meshes.map((mesh, row) => drawMesh(mesh, xOf, top, MARGIN + row * (BAR_HEIGHT + 6))),
      drawArcs(linked, xOf, top),
      nics.drawing,
      boxes,
    ),
  );
}
