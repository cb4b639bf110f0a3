// The queue tree, and what each queue has used.

import { html, svg } from "../dom.js";
import { count, duration, number } from "../format.js";
import { badge, moment, notice, queueLink, section, table } from "../parts.js";

/** @import { Queue, Queue_Resource, Usage } from "proto/weft" */
/** @import { Reply } from "../api.js" */

// The ledger changes slowly, and each query of it lists its ConfigMaps.
const USAGE_MAX_AGE_MS = 60_000;
const GIB = 2 ** 30;

/**
 * A bar of the use. A line marks the guarantee, and the frame ends at the limit.
 * @param {Queue_Resource} resource
 */
function gauge({ name, used, guaranteed, limit }) {
  /** @param {number} amount */
  const percent = (amount) =>
    `${(100 * amount) / (Math.max(used, guaranteed ?? 0, limit ?? 0) || 1)}%`;
  /** @param {number} amount */
  const text = (amount) => (name === "memory" ? `${number(amount / GIB)} GiB` : number(amount));
  const bar = svg(
    "svg",
    { "aria-hidden": "true" },
    svg("rect", { class: "track", y: 3, width: "100%", height: 10 }),
    limit !== undefined && svg("rect", { class: "limit", y: 3, width: percent(limit), height: 10 }),
    svg("rect", { class: "used", y: 3, width: percent(used), height: 10 }),
    guaranteed !== undefined &&
      svg("line", { x1: percent(guaranteed), x2: percent(guaranteed), y2: 16 }),
  );
  const bounds = [
    guaranteed !== undefined && `, ${text(guaranteed)} guaranteed`,
    limit !== undefined && `, limit ${text(limit)}`,
  ];
  return html(
    "div",
    { class: "gauge" },
    html("span", {}, name),
    guaranteed === undefined && limit === undefined ? html("span") : bar,
    html("span", {}, `${text(used)} used`, html("span", { class: "quiet" }, bounds)),
  );
}

/**
 * @param {Queue[]} queues Each parent before its children.
 * @param {string} now
 */
function tree(queues, now) {
  /** @type {Map<string, number>} */
  const depths = new Map();
  for (const { name, parent } of queues) depths.set(name, (depths.get(parent) ?? -1) + 1);
  /** @param {Queue_Resource} resource */
  const isShown = ({ name, guaranteed, limit }) =>
    name === "gpu" || guaranteed !== undefined || limit !== undefined;
  return table(
    queues,
    {
      Queue: ({ name, parent, stopReason, stoppedBy }) => [
        parent &&
          html(
            "span",
            { class: "branch", role: "img", "aria-label": `under ${parent}:` },
            `${"   ".repeat((depths.get(name) ?? 1) - 1)}└ `,
          ),
        queueLink(name),
        " ",
        badge(
          "bad",
          stopReason && stopReason + (stoppedBy === name ? "" : `, through ${stoppedBy}`),
        ),
      ],
      Use: ({ resources }) => resources.filter(isShown).map(gauge),
      "#Borrowed GPUs": ({ borrowedGpus }) => number(borrowedGpus),
      "#Running pods": ({ runningPods }) => number(runningPods),
      Waiting: ({ waitingPods, waitingGpus, oldestWaitSeconds }) =>
        waitingPods > 0 && [
          count(waitingPods, "pod"),
          waitingGpus > 0 &&
            html(
              "div",
              { class: "quiet" },
              `${count(waitingGpus, "GPU")}, oldest ${duration(oldestWaitSeconds)}`,
            ),
        ],
      "#Weight": ({ weight }) => number(weight),
      "#Cost an hour": ({ costPerHour }) => number(costPerHour),
      Budget: ({ budget }) =>
        budget && [
          `${number(budget.usedGpuHours)} of ${number(budget.gpuHours)} GPU-hours`,
          html("div", { class: "quiet" }, "resets ", moment(budget.resets, now)),
        ],
      "#GPUs bypassing weft": ({ bypassingGpus }) => bypassingGpus > 0 && number(bypassingGpus),
    },
    queues.length,
  );
}

/** @param {Reply<Usage>} reply */
function ledger({ answer: { from, to, rows, notes }, namespace }) {
  const usage = table(rows, {
    Queue: ({ queue }) => queueLink(queue),
    Model: ({ model }) => model,
    "#GPU-hours": ({ gpuHours }) => number(gpuHours),
    "#Guaranteed": ({ guaranteedGpuHours }) => number(guaranteedGpuHours),
    "#Borrowed": ({ borrowedGpuHours }) => number(borrowedGpuHours),
    "#Idle": ({ idleGpuHours }) => idleGpuHours > 0 && number(idleGpuHours),
    "#Cost": ({ cost }) => number(cost),
  });
  return section(
    `Usage from ${from} to ${to}${namespace && `, in the namespace ${namespace}`}`,
    notes.map((note) => notice("note", note)),
    rows.length > 0 ? usage : notice("empty", "No GPU time is recorded for these days."),
  );
}

/** @type {import("../main.js").View} */
export const queues = {
  title: () => "Queues",

  async content(_, ask) {
    const { answer, now } = await ask("ListQueues", {});
    return [
      html(
        "p",
        { class: "quiet" },
        "A parent's figures include its children's. In each bar, the line marks the guarantee and the frame ends at the limit.",
      ),
      tree(answer.queues, now),
      ledger(await ask("GetUsage", { by: ["queue", "model"] }, USAGE_MAX_AGE_MS)),
    ];
  },
};
