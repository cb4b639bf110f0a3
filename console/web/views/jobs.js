// The lists of jobs that wait, run and have ended.

import { html, printable } from "../dom.js";
import { duration, number, secondsBetween } from "../format.js";
import {
  badge,
  choices,
  filters,
  jobLink,
  moment,
  nodeLinks,
  notice,
  queueLink,
  scopeNote,
  section,
  table,
} from "../parts.js";
import { causeOf } from "../timeline.js";
import { urlWith } from "../urls.js";
import { stateBadge } from "../workload.js";

/** @import { Job } from "proto/weft" */
/** @import { Ask } from "../api.js" */
/** @import { Content } from "../dom.js" */
/** @import { Params } from "../urls.js" */

const STATES = { all: "All", waiting: "Waiting", running: "Running", ended: "Ended" };
// A list is short while it shares the page with the others.
const ROWS = { shared: 20, alone: 100 };
const RECORDS_SEARCHED = 2_000;

/** @param {{ namespace: string, name: string, isGang: boolean }} job */
const linkTo = (job) => jobLink(job, job.isGang ? "gang" : "pod");

/**
 * @param {Params} params
 * @returns {(job: { namespace: string, name: string, owner: string }) => boolean}
 */
function matcher({ find = "" }) {
  return ({ namespace, name, owner }) =>
    `${namespace}/${name} ${owner}`.toLowerCase().includes(find.toLowerCase());
}

/** @param {Params} params */
const hasFilter = ({ find, namespace, queue }) => Boolean(find || namespace || queue);

/**
 * @param {string} text
 * @param {Params} params
 */
const pageLink = (text, params) => html("a", { href: urlWith(params) }, text);

/**
 * @param {"waiting" | "running"} state
 * @param {Job[]} jobs
 * @param {Record<string, (job: Job) => Content>} columns
 * @param {Params} params
 */
function liveSection(state, jobs, columns, params) {
  const isAlone = params.state === state;
  const size = isAlone ? ROWS.alone : ROWS.shared;
  const last = Math.ceil(jobs.length / size);
  const page = isAlone ? Math.max(1, Math.min(Math.floor(Number(params.page)) || 1, last)) : 1;
  const links = isAlone
    ? [
        page > 1 && pageLink("Previous", { page: String(page - 1) }),
        html("span", {}, `Page ${page} of ${last}`),
        page < last && pageLink("Next", { page: String(page + 1) }),
      ]
    : pageLink(`Show all ${state} jobs`, { state, page: "" });
  return section(
    `${STATES[state]} (${number(jobs.length)})`,
    jobs.length > 0
      ? table(jobs.slice((page - 1) * size, page * size), columns)
      : notice("empty", hasFilter(params) ? `No ${state} job matches.` : `No job is ${state}.`),
    last > 1 && html("p", { class: "pages" }, links),
  );
}

/**
 * @param {Job[]} jobs
 * @param {string} now
 * @param {Params} params
 */
function waitingSection(jobs, now, params) {
  /** @param {Job} job */
  const start = ({ expectedStart, estimatedStart }) => {
    if (expectedStart) return [moment(expectedStart, now), " at the latest"];
    if (estimatedStart) return [moment(estimatedStart, now), " (estimate)"];
    return html("span", { class: "quiet" }, "not known");
  };
  return liveSection(
    "waiting",
    jobs,
    {
      "#Position": ({ position }) => position || "–",
      Job: linkTo,
      Queue: ({ queue }) => queueLink(queue),
      "#Pods": ({ pods }) => number(pods),
      "#GPUs": ({ state, gpus, waitingGpus }) =>
        state === "WAITING" ? number(gpus) : `${number(waitingGpus)} more`,
      Submitted: ({ created }) => moment(created, now),
      Starts: start,
      Reason: ({ reason, message }) =>
        html(
          "div",
          { class: "prose", title: printable(message) },
          badge("waiting", reason),
          " ",
          message,
        ),
    },
    params,
  );
}

/**
 * @param {Job[]} jobs
 * @param {string} now
 * @param {Params} params
 */
function runningSection(jobs, now, params) {
  return liveSection(
    "running",
    jobs,
    {
      Job: linkTo,
      Queue: ({ queue }) => queueLink(queue),
      "#Pods": ({ pods }) => number(pods),
      "#GPUs": ({ gpus, waitingGpus }) => number(gpus - waitingGpus),
      Started: ({ started, state }) =>
        state === "STARTING" ? stateBadge(state) : moment(started, now),
      Nodes: ({ nodes, nodeCount }) => nodeLinks(nodes, nodeCount),
      "#Idle GPUs": ({ idleGpus }) => idleGpus > 0 && number(idleGpus),
      "Some pods wait": ({ reason }) => badge("waiting", reason),
    },
    params,
  );
}

/**
 * @param {Params} params
 * @param {Ask} ask
 */
async function endedSection(params, ask) {
  const isAlone = params.state === "ended";
  const size = isAlone ? ROWS.alone : ROWS.shared;
  const { answer, now } = await ask("GetHistory", {
    namespace: params.namespace,
    queue: params.queue,
    onlyEnded: true,
    pageSize: params.find ? RECORDS_SEARCHED : size,
    pageToken: isAlone ? params.page : "",
  });
  const records = answer.records.filter(({ ended }) => ended).filter(matcher(params));
  const rows = table(records, {
    Job: linkTo,
    Queue: ({ queue }) => queueLink(queue),
    "#GPUs": ({ gpus }) => number(gpus),
    Outcome: ({ state }) => stateBadge(state),
    "#Waited": ({ submitted, started, ended }) =>
      submitted && ended && duration(secondsBetween(submitted, started ?? ended)),
    "#Ran": ({ started, ended }) => started && ended && duration(secondsBetween(started, ended)),
    Ended: ({ ended }) => moment(ended, now),
    "Last eviction": ({ steps }) =>
      steps
        .filter(({ kind }) => kind === "EVICTED")
        .slice(-1)
        .map(causeOf),
  });
  const none = params.find
    ? `None of ${number(answer.records.length)} ended jobs matches.`
    : hasFilter(params)
      ? "No ended job matches."
      : "No job has ended.";
  return section(
    "Ended",
    answer.notes.map((note) => notice("note", note)),
    records.length > 0 ? rows : notice("empty", none),
    html(
      "p",
      { class: "pages" },
      isAlone && params.page && pageLink("Newest", { page: "" }),
      answer.nextPageToken && pageLink("Older", { state: "ended", page: answer.nextPageToken }),
    ),
  );
}

/** @type {import("../main.js").View} */
export const jobs = {
  title: () => "Jobs",

  controls: (params) => [
    choices("Show", "state", STATES, params, { page: "" }),
    filters({ find: "Name", namespace: "Namespace", queue: "Queue" }, params),
  ],

  async content(params, ask) {
    if (params.state === "ended") return endedSection(params, ask);
    const reply = await ask("ListJobs", { namespace: params.namespace, queue: params.queue });
    const { now, answer } = reply;
    // A gang that runs with its minimum while more of its pods wait is in both lists.
    const found = answer.jobs.filter(matcher(params));
    const waiting = found.filter(({ reason }) => reason);
    const running = found.filter(({ state }) => state !== "WAITING");
    const isAlone = params.state === "waiting" || params.state === "running";
    return [
      scopeNote(reply),
      answer.omitted > 0 &&
        notice(
          "note",
          `${number(answer.omitted)} more jobs are left out. Filter by namespace or queue to see them.`,
        ),
      params.state !== "running" && waitingSection(waiting, now, params),
      params.state !== "waiting" && runningSection(running, now, params),
      !isAlone && (await endedSection(params, ask)),
    ];
  },
};
