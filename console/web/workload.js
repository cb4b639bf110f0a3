// Describes workloads, whether they exist or are only planned.

import { byWorkload } from "./colourings.js";
import { html } from "./dom.js";
import { count, duration, number, word } from "./format.js";
import { drawMap } from "./map.js";
import {
  badge,
  facts,
  fullMoment,
  jobLink,
  moment,
  nodeLink,
  nodeLinks,
  queueLink,
  section,
  table,
} from "./parts.js";

/** @import { WorkloadRecord_State } from "proto/history" */
/** @import { Blocker, ClusterMap, State, Workload } from "proto/weft" */
/** @import { Params } from "./urls.js" */

// The map shows a workload's nodes among their neighbours, unless those are more than this.
const MOST_NEIGHBOURS = 128;

/** @param {State | WorkloadRecord_State} state */
export function stateBadge(state) {
  if (state === "RUNNING" || state === "SUCCEEDED") return badge("good", word(state));
  if (state === "WAITING" || state === "STARTING") return badge("waiting", word(state));
  return badge(state === "FAILED" || state === "EVICTED" ? "bad" : "plain", word(state));
}

/** @param {Workload} workload */
function plannedBadge({ state, blockers }) {
  if (state !== "WAITING") return badge("good", "Would start now");
  const victims = blockers.filter(({ evicted }) => evicted).length;
  return victims > 0
    ? badge("bad", `Would evict ${count(victims, "pod")}`)
    : badge("waiting", "Would wait");
}

/**
 * @param {string} title
 * @param {Blocker[]} blockers
 * @param {string} now
 */
function blockerTable(title, blockers, now) {
  return (
    blockers.length > 0 && [
      html("h3", {}, title),
      table(blockers, {
        Pod: ({ pod }) => pod && jobLink(pod, "pod"),
        Job: ({ job }) => job?.name && jobLink(job, ""),
        Queue: ({ queue }) => queueLink(queue),
        Node: ({ node }) => nodeLink(node),
        "#GPUs": ({ gpus }) => number(gpus),
        "#Priority": ({ priority }) => priority,
        Started: ({ started }) => moment(started, now),
        "Ends by": ({ goneBy, evicted }) =>
          !evicted && (moment(goneBy, now) || "no stated runtime"),
        "Moves to": ({ movesTo }) => nodeLink(movesTo),
      }),
    ]
  );
}

/**
 * @param {Workload} workload
 * @param {string} now
 * @param {boolean} isPlan
 */
export function describeWorkload(workload, now, isPlan) {
  const { blockers, members, placeInLine, runnerUp } = workload;
  const title = `${workload.isGang ? "Gang" : "Pod"} ${workload.name} `;
  return html(
    "section",
    { class: "workload" },
    html("h2", {}, title, isPlan ? plannedBadge(workload) : stateBadge(workload.state)),
    (!isPlan || workload.state === "WAITING") &&
      html(
        "p",
        { class: "lead" },
        workload.reason && html("strong", {}, `${workload.reason}: `),
        workload.message,
      ),
    workload.outlook && html("p", {}, workload.outlook),
    facts({
      Queue: queueLink(workload.queue),
      Priority: workload.priority,
      "Pods needed to start": workload.isGang && (workload.minimum || "not known yet"),
      Position: placeInLine > 0 && `${placeInLine} of ${workload.lengthOfLine}`,
      Submitted: !isPlan && moment(workload.created, now),
      "Starts by": fullMoment(workload.expectedStart, now),
      "Estimated start": fullMoment(workload.estimatedStart, now),
      "Predicted runtime":
        workload.predictionSource &&
        `${duration(workload.predictedRuntimeSeconds)}: ${workload.predictionSource}`,
    }),
    workload.whyThere && html("p", {}, html("strong", {}, "Why there: "), workload.whyThere),
    runnerUp.length > 0 &&
      html(
        "p",
        {},
        html("strong", {}, "Next best: "),
        nodeLinks(runnerUp),
        ". ",
        workload.whyNotRunnerUp,
      ),
    blockerTable(
      isPlan ? "Pods that it would evict" : "Pods that it evicts",
      blockers.filter(({ evicted }) => evicted),
      now,
    ),
    blockerTable(
      "Pods that it waits for",
      blockers.filter(({ evicted }) => !evicted),
      now,
    ),
    members.some(({ node, note }) => node || note || workload.isGang) && [
      html("h3", {}, "Its pods"),
      table(members, {
        Pod: ({ pod }) => pod?.name,
        State: ({ state }) => !isPlan && stateBadge(state),
        Node: ({ node }) => nodeLink(node),
        GPUs: ({ gpus }) => gpus.join(", "),
        NICs: ({ nics }) => nics.join(", "),
        Note: ({ note }) => note !== workload.message && note,
      }),
    ],
  );
}

/**
 * @param {{ answer: ClusterMap, now: string }} reply
 * @param {Workload[]} workloads
 * @param {Params} params
 * @param {boolean} isPlan
 */
export function mapWorkloads(reply, workloads, params, isPlan) {
  const map = reply.answer;
  const colouring = byWorkload(map, workloads, isPlan);
  const involved = map.nodes.filter(({ name }) => colouring.nodes.has(name));
  const domains = new Set(involved.map(({ domains }) => domains.at(-1)));
  const around = map.nodes.filter((node) => domains.has(node.domains.at(-1)));
  const nodes = around.length <= MOST_NEIGHBOURS ? around : involved;
  return nodes.length > 0 && section("On the map", drawMap(reply, nodes, colouring, params));
}
