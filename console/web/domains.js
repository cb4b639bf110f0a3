// Which domain of the network a node of the map is in.

/** @import { ClusterMap_Node as MapNode } from "proto/weft" */

/**
 * A key that is unique within the level. The nodes that lack the level's label share one key for
 * each domain above them. No label's value can be "-".
 * @param {MapNode} node
 * @param {number} level
 * @returns {string}
 */
export function domainOf(node, level) {
  if (!node.unlabelledLevels.includes(level)) return node.domains[level] ?? "";
  return level > 0 ? `${domainOf(node, level - 1)}/-` : "-";
}

/**
 * @param {MapNode[]} nodes
 * @param {number} level
 */
export const groupByDomain = (nodes, level) => Map.groupBy(nodes, (node) => domainOf(node, level));

/**
 * @param {string | undefined} level
 * @param {string} domain
 */
export const titleOf = (level, domain) =>
  /(^|\/)-$/.test(domain) ? `no ${level}` : `${level} ${domain}`;
