// The pieces that several views are made of.

import { html } from "./dom.js";
import { dateTime, number, relative } from "./format.js";
import { urlOf, urlWith } from "./urls.js";

/** @import { PodName } from "proto/weft" */
/** @import { Content } from "./dom.js" */
/** @import { Params } from "./urls.js" */

const MOST_ROWS = 200;
const MOST_NODES_NAMED = 3;

/**
 * @param {"empty" | "error" | "loading" | "note"} kind
 * @param {string} title
 * @param {...Content} paragraphs
 */
export function notice(kind, title, ...paragraphs) {
  const texts = paragraphs.map((each) => each && html("p", {}, each));
  return html("div", { class: `notice ${kind}` }, html("p", { class: "title" }, title), texts);
}

/**
 * Tells a caller whose answer was limited to one namespace.
 * @param {{ namespace: string }} reply
 */
export function scopeNote({ namespace }) {
  const text = `This view names only the pods and jobs of the namespace ${namespace}.`;
  return html("p", { class: "scope" }, namespace && text);
}

/**
 * @param {string} title
 * @param {...Content} content
 */
export const section = (title, ...content) => html("section", {}, html("h2", {}, title), content);

/**
 * A column that is empty in every row is left out. A heading that starts with "#" is that of a
 * column of numbers. On a narrow screen, each row becomes a list of labelled values.
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Content>} columns By heading.
 * @param {number} most
 */
export function table(rows, columns, most = MOST_ROWS) {
  const shown = rows.slice(0, most);
  const filled = Object.entries(columns)
    .map(([heading, cellOf]) => {
      const label = heading.replace(/^#/, "");
      const attributes = { class: label !== heading && "number", "data-label": label };
      const cells = shown.map((row) => html("td", attributes, cellOf(row)));
      return { head: html("th", { scope: "col", class: attributes.class }, label), cells };
    })
    .filter(({ cells }) => cells.some((cell) => cell.hasChildNodes()));
  const heads = filled.map(({ head }) => head);
  const lines = shown.map((_, row) => html("tr", {}, ...filled.map(({ cells }) => cells[row])));
  return [
    html(
      "table",
      { class: "rows" },
      html("thead", {}, html("tr", {}, heads)),
      html("tbody", {}, lines),
    ),
    rows.length > most &&
      html("p", { class: "quiet" }, `${number(rows.length - most)} more are not shown.`),
  ];
}

/**
 * Labelled values. Those that are empty are left out.
 * @param {Record<string, Content>} values
 */
export function facts(values) {
  const items = Object.entries(values).map(
    ([label, value]) =>
      (value || value === 0) && html("div", {}, html("dt", {}, label), html("dd", {}, value)),
  );
  return html("dl", { class: "facts" }, items);
}

/**
 * @param {"good" | "waiting" | "bad" | "plain"} tone
 * @param {string} text
 */
export const badge = (tone, text) => text && html("span", { class: `badge ${tone}` }, text);

/**
 * Links that each set one parameter of the URL.
 * @param {string} label
 * @param {string} key
 * @param {Record<string, string>} names By the parameter's value. The first is the default.
 * @param {Params} params
 * @param {Params} others More parameters that the links set.
 */
export function choices(label, key, names, params, others = {}) {
  const values = Object.keys(names);
  const current = values.find((value) => value === params[key]) ?? values[0];
  const links = values.map((value) => {
    const href = urlWith({ ...others, [key]: value });
    return html("a", { href, "aria-current": value === current && "true" }, names[value]);
  });
  return html("nav", { class: "choices", "aria-label": label }, html("span", {}, label), links);
}

/**
 * A form whose fields go into the URL.
 * @param {Record<string, string>} labels By the parameter's key.
 * @param {Params} params
 */
export function filters(labels, params) {
  const fields = Object.entries(labels).map(([name, label]) =>
    html("label", {}, label, html("input", { type: "search", name, value: params[name] ?? "" })),
  );
  return html("form", { role: "search" }, fields, html("button", {}, "Filter"));
}

/**
 * @param {string | undefined} time
 * @param {string} now
 */
export function moment(time, now) {
  return time && html("time", { datetime: time, title: dateTime(time) }, relative(time, now));
}

/**
 * @param {string | undefined} time
 * @param {string} now
 */
export function fullMoment(time, now) {
  return time && html("time", { datetime: time }, `${dateTime(time)} (${relative(time, now)})`);
}

/** @param {string} name */
export const nodeLink = (name) => name && html("a", { href: urlOf("node", { name }) }, name);

/** @param {string} queue */
export const queueLink = (queue) => queue && html("a", { href: urlOf("jobs", { queue }) }, queue);

/**
 * @param {string[]} names
 * @param {number} total
 */
export function nodeLinks(names, total = names.length) {
  const shown = names.slice(0, MOST_NODES_NAMED);
  return [
    shown.map((name, index) => [index > 0 && ", ", nodeLink(name)]),
    total > shown.length && ` and ${number(total - shown.length)} more`,
  ];
}

/**
 * weft empties the names that the caller may not see.
 * @param {PodName} name
 * @param {"pod" | "gang" | ""} kind It is empty if the name has its kind, or the kind is not known.
 */
export function jobLink({ namespace, name }, kind) {
  if (!name) return html("span", { class: "quiet" }, "(another namespace's)");
  const href = urlOf("job", { namespace, name: kind ? `${kind}/${name}` : name });
  return html("a", { href }, html("span", { class: "quiet" }, `${namespace}/`), name);
}
