// One job: why it waits or where it runs, its GPUs on the map, and its history.

import { html } from "../dom.js";
import { section } from "../parts.js";
import { timeline } from "../timeline.js";
import { describeWorkload, mapWorkloads, stateBadge } from "../workload.js";

// weft describes no more than this in detail, as for the replicas of a Deployment.
const MOST_WORKLOADS = 10;

/** @type {import("../main.js").View} */
export const job = {
  under: "jobs",
  title: ({ namespace = "", name = "" }) => `${name} in the namespace ${namespace}`,

  async content(params, ask) {
    const { answer, now } = await ask("Explain", {
      namespace: params.namespace,
      name: params.name,
    });
    const { workloads, history, historyCounts } = answer;
    const isLive = workloads.some(({ state }) => state !== "ENDED");
    const map =
      isLive && (await ask("GetClusterMap", { namespace: params.namespace, detailed: true }));
    const records = Object.values(historyCounts).reduce((sum, each) => sum + each, 0);
    /** @type {(shown: number, all: number) => Element | false} */
    const omission = (shown, all) =>
      all > shown &&
      html("p", { class: "quiet" }, `${shown} of the ${all} workloads with this name are shown.`);
    const [first, ...others] = workloads
      .slice(0, MOST_WORKLOADS)
      .map((workload) => describeWorkload(workload, now, false));
    return [
      first,
      map && mapWorkloads(map, workloads, params, false),
      others,
      omission(MOST_WORKLOADS, workloads.length),
      history.length > 0 &&
        section(
          "Timeline",
          history.map((record) => [
            history.length > 1 && html("h3", {}, `${record.name} `, stateBadge(record.state)),
            timeline(record),
          ]),
          omission(history.length, records),
        ),
    ];
  },
};
