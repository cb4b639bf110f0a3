// Builds elements, and updates the page in place. No string is ever parsed as HTML.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | { readonly length: number, readonly [index: number]: Content }} Content */
/** @typedef {Record<string, string | number | false | undefined>} Attributes */

/**
 * Spells out the characters with which a name could hide itself or reorder its neighbours.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * @param {Element} element
 * @param {Content} content
 */
function append(element, content) {
  if (Array.isArray(content)) content.forEach((each) => append(element, each));
  else if (content instanceof Node) element.append(content);
  else if (content || content === 0) element.append(printable(String(content)));
}

/**
 * @param {string} namespace
 * @returns {(tag: string, attributes?: Attributes, ...children: Content[]) => Element}
 */
function builder(namespace) {
  return (tag, attributes = {}, ...children) => {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== false && value !== undefined) element.setAttribute(name, String(value));
    }
    append(element, children);
    return element;
  };
}

export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
  const olds = [...shown.childNodes];
  const news = [...wanted.childNodes];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((next, index) => {
    const old = olds[index];
    if (!old) shown.append(next);
    else if (old.isEqualNode(next)) return;
    else if (old instanceof Element && next instanceof Element && old.tagName === next.tagName) {
      for (const name of old.getAttributeNames()) {
        if (!next.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const { name, value } of next.attributes) old.setAttribute(name, value);
      patchChildren(old, next);
    } else old.replaceWith(next);
  });
}

/**
 * Changes only what differs, so that an update keeps the selection and the scroll positions. If the
 * link that has the focus moves, as when a job starts, the focus follows it.
 * @param {Element} container
 * @param {Content} content
 */
export function update(container, content) {
  const target = container.contains(document.activeElement)
    ? document.activeElement?.getAttribute("href")
    : null;
  patchChildren(container, html("div", {}, content));
  if (!target || document.activeElement?.getAttribute("href") === target) return;
  const link = container.querySelector(`a[href="${CSS.escape(target)}"]`);
  if (link instanceof HTMLElement) link.focus({ preventScroll: true });
}
