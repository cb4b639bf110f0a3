// Shows where some manifests would go, and which pods they would evict. Nothing is created.

import { QueryError } from "../api.js";
import { html } from "../dom.js";
import { count, number } from "../format.js";
import { notice, scopeNote } from "../parts.js";
import { describeWorkload, mapWorkloads } from "../workload.js";

const MOST_WORKLOADS = 20;
const EXAMPLE = `apiVersion: batch/v1
kind: Job
metadata:
  name: example
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    spec:
      schedulerName: weft
      restartPolicy: Never
      containers:
        - name: train
          image: train
          resources:
            limits: {nvidia.com/gpu: 2}
`;

// A manifest can hold secrets, so it stays out of the URL and of the browser's storage.
let manifests = "";
let draft = "";
addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) draft = target.value;
});

/**
 * @param {string} text
 * @returns {Promise<string>}
 */
function toBase64(text) {
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([text]));
  return new Promise((resolve) => {
    reader.onload = () => resolve(String(reader.result).replace(/^.*?,/, ""));
  });
}

/** @type {import("../main.js").View} */
export const whatIf = {
  title: () => "What if",
  refreshMs: 10_000, // Each plan copies the scheduler's state.

  controls: () =>
    html(
      "form",
      { class: "manifests" },
      html(
        "label",
        {},
        "Manifests of pods or workloads, in YAML or JSON. weft plans them on a copy of its state, and creates nothing.",
        html(
          "textarea",
          { name: "manifests", rows: 10, spellcheck: "false" },
          document.createTextNode(draft),
        ),
      ),
      html("button", { class: "primary" }, "Plan"),
      html("button", { name: "example" }, "Try an example"),
    ),

  submit(form) {
    draft = manifests = form.has("example") ? EXAMPLE : String(form.get("manifests"));
  },

  async content(params, ask) {
    if (!manifests.trim()) return notice("empty", "Paste a manifest, and choose Plan.");
    let reply;
    try {
      reply = await ask("Plan", { manifests: await toBase64(manifests) });
    } catch (error) {
      if (!(error instanceof QueryError) || ![400, 413].includes(error.status)) throw error;
      const why =
        error.status === 413 ? "the manifests are over the limit of 4 MiB" : error.message;
      return html(
        "div",
        { role: "alert" },
        notice("error", "weft cannot read these manifests.", why),
      );
    }
    const { starts, workloads, notes } = reply.answer;
    const victims = workloads
      .flatMap(({ blockers }) => blockers)
      .filter(({ evicted }) => evicted).length;
    const map = await ask("GetClusterMap", { detailed: true });
    return [
      scopeNote(reply),
      html(
        "p",
        { class: "lead verdict", role: "status" },
        starts ? "Everything would start." : "Not everything would start.",
        victims > 0 && ` weft would evict ${count(victims, "pod")}.`,
      ),
      notes.map((note) => notice("note", note)),
      mapWorkloads(map, workloads, params, true),
      workloads
        .slice(0, MOST_WORKLOADS)
        .map((workload) => describeWorkload(workload, reply.now, true)),
      workloads.length > MOST_WORKLOADS &&
        html(
          "p",
          { class: "quiet" },
          `${number(workloads.length - MOST_WORKLOADS)} more workloads are on the map only.`,
        ),
    ];
  },
};
