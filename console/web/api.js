// Sends the queries of proto/weft.proto, which `weft ui` relays as JSON.

/** @import * as v1 from "proto/weft" */

/**
 * @typedef {object} Methods
 * @property {[v1.ExplainRequest, v1.ExplainResponse]} Explain
 * @property {[v1.GetClusterMapRequest, v1.ClusterMap]} GetClusterMap
 * @property {[v1.GetHistoryRequest, v1.GetHistoryResponse]} GetHistory
 * @property {[v1.GetNodeRequest, v1.NodeDetail]} GetNode
 * @property {[v1.GetUsageRequest, v1.Usage]} GetUsage
 * @property {[v1.ListJobsRequest, v1.ListJobsResponse]} ListJobs
 * @property {[v1.ListQueuesRequest, v1.ListQueuesResponse]} ListQueues
 * @property {[{ manifests: string }, v1.PlanResponse]} Plan The manifests are in base64.
 */

/**
 * @template Answer
 * @typedef {object} Reply
 * @property {"service" | "direct" | "snapshot"} source
 * @property {string} now The time that the answer describes.
 * @property {string} namespace It is empty if the answer covers all namespaces.
 * @property {Answer} answer
 */

/**
 * `maxAge` is how many milliseconds old a reply to the same request may be, and still be used.
 * @typedef {<M extends keyof Methods>(method: M, request: Partial<Methods[M][0]>, maxAge?: number)
 *   => Promise<Reply<Methods[M][1]>>} Ask
 */

// It is longer than `weft ui` waits for the service, whose failure then has the better message.
const TIMEOUT_MS = 60_000;

export class QueryError extends Error {
  /**
   * @param {number} status That of HTTP, or 0 if `weft ui` itself did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isConnectionLost() {
    return this.status === 0 || this.status >= 500;
  }

  get isRefusal() {
    return this.status === 401 || this.status === 403;
  }
}

/** @type {Map<string, { body: string, at: number, reply: Reply<never> }>} */
const latestByMethod = new Map();

/** @type {Ask} */
export async function ask(method, request, maxAge = 0) {
  const body = JSON.stringify(request);
  const latest = latestByMethod.get(method);
  if (latest?.body === body && performance.now() - latest.at < maxAge) return latest.reply;

  let response, reply;
  try {
    response = await fetch(`api/${method}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    reply = await response.json();
  } catch {
    throw new QueryError(0, "The weft ui command does not answer. Check that it is still running.");
  }
  if (!response.ok) {
    latestByMethod.delete(method);
    throw new QueryError(response.status, reply.Error);
  }
  latestByMethod.set(method, { body, at: performance.now(), reply });
  return reply;
}
