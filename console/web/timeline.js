// Shows a record of the history as a list of steps.

import { html } from "./dom.js";
import { count, dateTime, number, word } from "./format.js";
import { jobLink, nodeLinks } from "./parts.js";

/** @import { Step, WorkloadRecord } from "proto/history" */
/** @import { Content } from "./dom.js" */

/**
 * @param {string | undefined} time
 * @param {string} what
 * @param {...Content} text
 */
function entry(time, what, ...text) {
  return (
    time &&
    html(
      "li",
      {},
      html("time", { datetime: time, class: "quiet" }, dateTime(time)),
      html("strong", {}, what),
      html("span", {}, text),
    )
  );
}

/**
 * The reason for an eviction, and the workload that it was for.
 * @param {Step} step
 */
export function causeOf({ reason, evictedFor }) {
  return [reason, evictedFor?.name && [" for ", jobLink(evictedFor, "")]];
}

/** @param {Step} step */
function describeStep(step) {
  const pods = count(step.pods, "pod");
  if (step.kind === "STARTED") {
    const where = [nodeLinks(step.nodes, step.nodeCount), step.domain && ` in ${step.domain}`];
    return entry(step.time, "Started", `${pods} on `, where, ". ", step.message);
  }
  return step.kind === "EVICTED"
    ? entry(step.time, "Evicted", `${pods}. `, causeOf(step), ": ", step.message)
    : entry(step.time, "Waited", `${step.reason}: ${step.message}`);
}

/** @param {WorkloadRecord} record */
export function timeline(record) {
  const omitted =
    record.omittedSteps > 0 && ` ${number(record.omittedSteps)} of its steps are not kept.`;
  return html(
    "ol",
    { class: "timeline" },
    entry(record.submitted, "Submitted", `It requested ${count(record.gpus, "GPU")}.`, omitted),
    record.steps.map(describeStep),
    entry(record.ended, "Ended", `${word(record.state)}.`),
  );
}
