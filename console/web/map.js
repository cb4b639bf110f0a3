// Draws nodes and their GPUs, grouped by the network's levels.
//
// Up to MOST_CARDS nodes are drawn as cards, with an element for each GPU. More are drawn as tiles:
// a tile is one small picture of many nodes, and links to them. So the number of elements is bounded
// whatever the cluster's size.

import { html, printable, svg } from "./dom.js";
import { groupByDomain, titleOf } from "./domains.js";
import { count, number } from "./format.js";
import { notice } from "./parts.js";
import { listRestrictions } from "./reservations.js";
import { urlOf, urlWith } from "./urls.js";

/** @import { ClusterMap, ClusterMap_Node as MapNode, GpuTally } from "proto/weft" */
/** @import { Colouring, Mark } from "./colourings.js" */
/** @import { Content } from "./dom.js" */
/** @import { Params } from "./urls.js" */

const MOST_CARDS = 256;
const MOST_TILES = 1_500;
const NODES_IN_A_PAGE = 128;
const MOST_MARKS_IN_A_CAPTION = 3;

/** @param {GpuTally} tally */
export const totalOf = (tally) => tally.allocated + tally.free + tally.stranded + tally.failed;

/**
 * @param {Mark} mark
 * @param {import("./dom.js").Attributes} attributes
 */
function cell({ style, glyph }, { class: more, ...attributes } = {}) {
  return html("span", { class: `gpu ${style} ${more || ""}`, ...attributes }, glyph);
}

class MapDrawing {
  /**
   * @param {ClusterMap} map
   * @param {string} now
   * @param {Colouring} colouring
   */
  constructor(map, now, colouring) {
    this.map = map;
    this.colouring = colouring;
    this.domains = new Map(map.domains.map((each) => [`${each.level} ${each.name}`, each]));
    this.restrictionsOf = listRestrictions(map, now);
  }

  /** @param {MapNode[]} nodes */
  draw(nodes) {
    if (nodes.length <= MOST_CARDS) {
      return this.nest(nodes, 0, this.map.levels.length, (some) => some.map((n) => this.card(n)));
    }
    const level = this.map.levels.findLastIndex((_, each) => {
      const { size } = groupByDomain(nodes, each);
      return size > 1 && size <= MOST_TILES;
    });
    if (level < 0) return html("div", { class: "cards" }, this.tilesOfPages(nodes));
    return this.nest(nodes, 0, level, (some) => this.tilesOfDomains(some, level));
  }

  /**
   * Puts the nodes in a box for each domain, from `level` down to just above `end`.
   * @param {MapNode[]} nodes
   * @param {number} level
   * @param {number} end
   * @param {(nodes: MapNode[]) => Content} drawInnermost
   * @returns {Element}
   */
  nest(nodes, level, end, drawInnermost) {
    if (level === end) return html("div", { class: "cards" }, drawInnermost(nodes));
    const boxes = [...groupByDomain(nodes, level)].map(([name, some]) =>
      html(
        "div",
        { class: "domain", role: "group", "aria-label": titleOf(this.map.levels[level], name) },
        this.caption(level, name),
        this.nest(some, level + 1, end, drawInnermost),
      ),
    );
    return html("div", { class: "domains" }, boxes);
  }

  /**
   * @param {number} level
   * @param {string} name
   */
  caption(level, name) {
    const { tally, budgetWatts } = this.domains.get(`${this.map.levels[level]} ${name}`) ?? {};
    const figures = tally && [
      `${number(tally.allocated)} of ${count(totalOf(tally), "GPU")} allocated`,
      budgetWatts !== undefined &&
        `, ${number(tally.watts / 1000)} of ${number(budgetWatts / 1000)} kW`,
    ];
    const title = html("strong", {}, titleOf(this.map.levels[level], name));
    return html("p", { class: "caption" }, title, " ", html("span", { class: "quiet" }, figures));
  }

  /**
   * How many GPUs have each mark, in the legend's order.
   * @param {MapNode[]} nodes
   */
  countMarks(nodes) {
    /** @type {Map<Mark, number>} */
    const counts = new Map();
    for (const node of nodes) {
      for (const gpu of node.gpus) {
        const mark = this.colouring.markOf(gpu, node);
        counts.set(mark, (counts.get(mark) ?? 0) + 1);
      }
    }
    const used = this.colouring.marks.filter((mark) => counts.has(mark));
    return used.map((mark) => ({ mark, gpus: counts.get(mark) ?? 0 }));
  }

  /** @param {MapNode} node */
  card(node) {
    const cells = node.gpus.map((gpu) => {
      const mark = this.colouring.markOf(gpu, node);
      const pods = gpu.pods.map(({ namespace, name }) => (name ? `\n${namespace}/${name}` : ""));
      const title = printable(
        `GPU ${gpu.detail?.isGuess ? "of unknown index" : gpu.index}: ${mark.label}${pods.join("")}`,
      );
      return cell(mark, { class: gpu.detail?.reserved && "reserved", title });
    });
    const inWords = this.countMarks([node]).map(({ mark, gpus }) => `${gpus} ${mark.label}`);
    return html(
      "a",
      { class: "card", href: urlOf("node", { name: node.name }) },
      html("span", { class: "name" }, node.name, " ", html("span", { class: "quiet" }, node.model)),
      html("span", { class: "gpus", role: "img", "aria-label": inWords.join(", ") }, cells),
      html("span", { class: "restrictions" }, this.restrictionsOf(node).join(", ")),
    );
  }

  /**
   * @param {MapNode[]} nodes
   * @param {number} level
   */
  tilesOfDomains(nodes, level) {
    const name = this.map.levels[level];
    return [...groupByDomain(nodes, level)].map(([domain, some]) =>
      this.tile(titleOf(name, domain), some, { level: name, domain, page: "" }),
    );
  }

  /** @param {MapNode[]} nodes */
  tilesOfPages(nodes) {
    const pages = Map.groupBy(nodes, (_, index) => Math.floor(index / NODES_IN_A_PAGE) + 1);
    return [...pages].map(([page, some]) =>
      this.tile(`${some.at(0)?.name} to ${some.at(-1)?.name}`, some, { page: String(page) }),
    );
  }

  /**
   * @param {string} title
   * @param {MapNode[]} nodes
   * @param {Params} params Those that narrow the map to these nodes.
   */
  tile(title, nodes, params) {
    const largest = this.countMarks(nodes)
      .sort(
        (a, b) =>
          Number(b.mark.style === "failed") - Number(a.mark.style === "failed") || b.gpus - a.gpus,
      )
      .slice(0, MOST_MARKS_IN_A_CAPTION)
      .map(({ mark, gpus }) => `${number(gpus)}\u00a0${mark.label}`);
    const restrictions = new Set(nodes.flatMap((node) => this.restrictionsOf(node)));
    return html(
      "a",
      { class: `card tile ${nodes.length > MOST_CARDS ? "wide" : ""}`, href: urlWith(params) },
      html("span", { class: "name" }, title),
      this.picture(nodes),
      html("span", { class: "quiet" }, largest.join(", ")),
      html("span", { class: "restrictions" }, [...restrictions].join(", ")),
    );
  }

  /**
   * One path for each style, with a square for each GPU, or a dot if the GPU is free.
   * @param {MapNode[]} nodes
   */
  picture(nodes) {
    const styles = nodes.flatMap((node) =>
      node.gpus.map((gpu) => this.colouring.markOf(gpu, node).style),
    );
    const columns = 8 * Math.max(4, Math.ceil(Math.sqrt(styles.length) / 8));
    /** @type {Map<string, string>} */
    const outlines = new Map();
    styles.forEach((style, index) => {
      const corner = `M${(index % columns) * 5} ${Math.floor(index / columns) * 5}`;
      const shape = style === "free" ? "m1 1h2v2h-2z" : "h4v4h-4z";
      outlines.set(style, (outlines.get(style) ?? "") + corner + shape);
    });
    const viewBox = `0 0 ${columns * 5} ${Math.ceil(styles.length / columns) * 5}`;
    const paths = [...outlines].map(([style, d]) => svg("path", { class: style, d }));
    return svg("svg", { viewBox, "aria-hidden": "true" }, paths);
  }

  /** @param {MapNode[]} nodes */
  legend(nodes) {
    const hidden = { "aria-hidden": "true" };
    const items = this.countMarks(nodes).map(({ mark, gpus }) =>
      html("li", {}, cell(mark, hidden), `${mark.label} (${number(gpus)})`),
    );
    const reserved = nodes.flatMap((node) =>
      node.gpus.filter((gpu) => gpu.detail?.reserved),
    ).length;
    const underline = cell({ style: "free reserved", glyph: "", label: "" }, hidden);
    return html(
      "ul",
      { class: "legend", "aria-label": "Legend" },
      items,
      reserved > 0 && html("li", {}, underline, `underlined: reserved (${number(reserved)})`),
    );
  }
}

/**
 * @param {{ answer: ClusterMap, now: string }} reply
 * @param {MapNode[]} nodes Those of the map that the view is about.
 * @param {Colouring} colouring
 * @param {Params} params Its `level`, `domain` and `page` come from a tile, and narrow the nodes.
 */
export function drawMap({ answer: map, now }, nodes, colouring, { level, domain = "", page }) {
  if (map.nodes[0]?.gpus[0] && !map.nodes[0].gpus[0].detail) {
    return notice("note", "The service is older than weft ui, and does not describe its GPUs.");
  }
  if (level) nodes = groupByDomain(nodes, map.levels.indexOf(level)).get(domain) ?? [];
  if (page)
    nodes = nodes.slice((Number(page) - 1) * NODES_IN_A_PAGE, Number(page) * NODES_IN_A_PAGE);
  const drawing = new MapDrawing(map, now, colouring);
  const zoomOut = html("a", { href: urlWith({ level: "", domain: "", page: "" }) }, "Zoom out");
  return html(
    "div",
    { class: "map" },
    html(
      "p",
      { class: "scope" },
      (level || page) && [`Zoomed in on ${count(nodes.length, "node")}. `, zoomOut],
    ),
    drawing.legend(nodes),
    nodes.length > 0 ? drawing.draw(nodes) : notice("empty", "No node matches."),
  );
}
