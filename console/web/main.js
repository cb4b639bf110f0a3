// Shows the view that the URL names, and keeps it up to date.

import { ask, QueryError } from "./api.js";
import { html, printable, update } from "./dom.js";
import { dateTime } from "./format.js";
import { notice } from "./parts.js";
import { currentRoute, urlWith } from "./urls.js";
import { cluster } from "./views/cluster.js";
import { job } from "./views/job.js";
import { jobs } from "./views/jobs.js";
import { node } from "./views/node.js";
import { queues } from "./views/queues.js";
import { whatIf } from "./views/what-if.js";

/** @import { Ask, Reply } from "./api.js" */
/** @import { Content } from "./dom.js" */
/** @import { Params } from "./urls.js" */

/**
 * @typedef {object} View
 * @property {string} [under] The entry of the navigation bar that leads to it, if not its own.
 * @property {(params: Params) => string} title
 * @property {(params: Params) => Content} [controls] They stay on the page when a query fails.
 * @property {(params: Params, ask: Ask) => Promise<Content>} content
 * @property {(form: FormData) => void} [submit] By default, a form's fields go into the URL.
 * @property {number} [refreshMs]
 */

const REFRESH_MS = 2_000;
// A slow view rests for this multiple of the time that it took, which bounds its load on weft.
const REST_FACTOR = 4;
const LONGEST_REST_MS = 20_000;
// A link shows a reply of up to this age at once, and the next refresh replaces it.
const REUSE_MS = 30_000;
const OVERDUE_MS = 3_000;

/** @type {Map<string, View>} */
const views = new Map(Object.entries({ cluster, node, queues, jobs, job, "what-if": whatIf }));

/** @type {View} */
const missing = {
  title: () => "No such page",
  content: async () => notice("empty", "The console has no view at this address."),
};

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {View | undefined} */
let shownView;
let navigations = 0;

/** @param {Reply<unknown>} reply */
function describeSource({ source, now }) {
  if (source === "snapshot") return `Snapshot of ${dateTime(now)}`;
  return `${source === "direct" ? "Read from the API server" : "Live"}, ${dateTime(now)}`;
}

/**
 * @param {unknown} error
 * @param {boolean} keepsContent
 */
function describeProblem(error, keepsContent) {
  if (!(error instanceof QueryError)) {
    return notice("error", "The console could not draw this view.", String(error));
  }
  if (error.isConnectionLost) {
    const advice = `${keepsContent ? "What you see below is out of date. " : ""}The console keeps trying.`;
    return notice("error", "The connection to weft is lost.", error.message, advice);
  }
  if (error.isRefusal) {
    const advice = "The console uses the identity in the kubeconfig that weft ui was started with.";
    return notice("error", "weft refused the request.", error.message, advice);
  }
  const title = error.status === 404 ? "Not found." : "weft could not answer.";
  return notice("error", title, error.message);
}

/** @param {number} delay */
async function rest(delay) {
  await new Promise((resolve) => setTimeout(resolve, delay));
  if (!document.hidden) return;
  await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
}

/**
 * Draws the view's content again and again, until the user goes elsewhere.
 * @param {View} view
 * @param {Params} params
 * @param {number} reuseMs For the first drawing.
 */
async function keepUpToDate(view, params, reuseMs) {
  const navigation = ++navigations;
  let hasContent = false;
  part("content").ariaBusy = "true";
  for (; navigation === navigations; reuseMs = 0) {
    const start = performance.now();
    /** @type {Reply<unknown>[]} */
    const replies = [];
    /** @type {Ask} */
    const askAndNote = async (method, request, maxAge = reuseMs) => {
      const reply = await ask(method, request, maxAge);
      replies.push(reply);
      return reply;
    };
    const overdue = setTimeout(() => {
      if (navigation === navigations) update(part("source"), "Waiting for weft…");
    }, OVERDUE_MS);
    const outcome = await view.content(params, askAndNote).then(
      (content) => ({ content }),
      (error) => ({ error }),
    );
    clearTimeout(overdue);
    if (navigation !== navigations) return;

    part("content").ariaBusy = "false";
    if ("error" in outcome) {
      hasContent &&= outcome.error instanceof QueryError && outcome.error.isConnectionLost;
      if (!hasContent) update(part("content"), []);
      update(part("problem"), describeProblem(outcome.error, hasContent));
      update(part("source"), []);
    } else {
      hasContent = true;
      update(part("content"), outcome.content);
      update(part("problem"), []);
      update(part("source"), replies[0] && describeSource(replies[0]));
      if (replies.every((reply) => reply.source === "snapshot")) return;
    }
    const cost = "error" in outcome ? 0 : performance.now() - start;
    await rest(
      Math.max(view.refreshMs ?? REFRESH_MS, Math.min(REST_FACTOR * cost, LONGEST_REST_MS)),
    );
  }
}

/** @param {number} reuseMs */
function navigate(reuseMs) {
  const { view: name, params } = currentRoute();
  const view = views.get(name) ?? missing;
  const title = view.title(params);
  const isNewPage = view !== shownView || document.title !== printable(`${title} - weft`);
  document.title = printable(`${title} - weft`);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${view.under ?? name}` ? "page" : null;
  }
  update(part("heading"), [html("h1", { tabindex: -1 }, title), view.controls?.(params)]);
  document.querySelector("form")?.reset();
  if (isNewPage) {
    update(part("problem"), []);
    update(part("content"), notice("loading", "Loading…"));
  }
  // The link that has the focus is about to go, unless it is one of the controls.
  if (shownView && (isNewPage || part("content").contains(document.activeElement))) {
    document.querySelector("h1")?.focus();
    scrollTo(0, 0);
  }
  shownView = view;
  void keepUpToDate(view, params, reuseMs);
}

addEventListener("hashchange", () => navigate(REUSE_MS));
addEventListener("submit", (event) => {
  event.preventDefault();
  const form = new FormData(/** @type {HTMLFormElement} */ (event.target), event.submitter);
  if (shownView?.submit) {
    shownView.submit(form);
    update(part("problem"), []);
    update(part("content"), notice("loading", "Loading…"));
    navigate(0);
    return;
  }
  const fields = [...form].map(([key, value]) => [key, String(value).trim()]);
  location.hash = urlWith({ ...Object.fromEntries(fields), level: "", domain: "", page: "" });
});
navigate(0);
