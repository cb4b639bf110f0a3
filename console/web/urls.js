// Each view has a URL of the form #/VIEW?KEY=VALUE, which holds all that the view depends on.

/** @typedef {Record<string, string | undefined>} Params */

export function currentRoute() {
  const [, view = "", query = ""] = location.hash.match(/^#\/?([^?]*)\??(.*)$/) ?? [];
  /** @type {Params} */
  const params = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "cluster", params };
}

/**
 * @param {string} view
 * @param {Params} params Empty values are left out.
 */
export function urlOf(view, params = {}) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) if (value) query.set(key, value);
  return query.size > 0 ? `#/${view}?${query}` : `#/${view}`;
}

/**
 * The current URL, with some parameters changed.
 * @param {Params} changes
 */
export function urlWith(changes) {
  const { view, params } = currentRoute();
  return urlOf(view, { ...params, ...changes });
}
