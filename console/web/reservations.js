// Describes a map's reservations and windows, and what else keeps work off a node.

import { number, relative, secondsBetween } from "./format.js";
import { fullMoment, jobLink, nodeLinks, queueLink, section, table } from "./parts.js";

/** @import { ClusterMap, ClusterMap_Node, Reservation_Kind } from "proto/weft" */

/** @type {Record<Reservation_Kind, string>} */
const PURPOSES = {
  KIND_UNSPECIFIED: "",
  QUEUE_HEAD: "It is first in the scheduling queue for these GPUs",
  PREEMPTION: "Its victims are terminating",
  MEMBER: "One of its pods is being replaced, or is not created yet",
};

/**
 * @param {ClusterMap} map
 * @param {string} now
 * @returns {(node: ClusterMap_Node) => string[]}
 */
export function listRestrictions({ reservations, windows }, now) {
  const entries = [
    reservations.flatMap(({ places }) => places.map(({ node }) => ({ node, text: "Reserved" }))),
    windows.flatMap(({ nodes, queue, from = now }) => {
      const when = secondsBetween(now, from) > 0 ? relative(from, now) : "now";
      return nodes.map((node) => ({ node, text: `${queue ? "Booked" : "Maintenance"} ${when}` }));
    }),
  ];
  const byNode = Map.groupBy(entries.flat(), ({ node }) => node);
  return ({ name, takesPods, tally }) => [
    ...(takesPods ? [] : ["Cordoned or not ready"]),
    ...(tally?.tainted ? ["Tainted against most pods"] : []),
    ...new Set(byNode.get(name)?.map(({ text }) => text)),
  ];
}

/**
 * @param {ClusterMap} map
 * @param {string} now
 */
export function reservationsAndWindows({ reservations, windows }, now) {
  return [
    reservations.length > 0 &&
      section(
        "Reservations",
        table(reservations, {
          For: ({ workload, isGang }) =>
            workload ? jobLink(workload, isGang ? "gang" : "pod") : "A replacement pod",
          Queue: ({ queue }) => queueLink(queue),
          "#GPUs": ({ gpus }) => number(gpus),
          Nodes: ({ places }) => nodeLinks(places.map(({ node }) => node)),
          Why: ({ kind }) => PURPOSES[kind],
          "Starts by": ({ from }) => fullMoment(from, now),
        }),
      ),
    windows.length > 0 &&
      section(
        "Windows",
        table(windows, {
          Name: ({ name }) => name,
          Kind: ({ queue, gpus }) =>
            queue ? [`Booking of ${number(gpus)} GPUs for `, queueLink(queue)] : "Maintenance",
          Nodes: ({ nodes }) => nodeLinks(nodes),
          From: ({ from }) => fullMoment(from, now),
          Until: ({ until }) => fullMoment(until, now),
        }),
      ),
  ];
}
