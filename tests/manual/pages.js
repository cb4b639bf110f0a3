// Parses the manual: README.md and every page under docs/.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import Slugger from "github-slugger";
import MarkdownIt from "markdown-it";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const markdown = new MarkdownIt({ html: true });

// A block's `exemption` is the reason in a `<!-- not run: REASON -->` comment just before it.
function blockOf(token, previous) {
  const comment = previous?.type === "html_block" ? previous.content : "";
  return {
    line: token.map[0] + 1,
    language: token.info.trim(),
    text: token.content,
    exemption: comment.match(/^\s*<!-- not run: (.+?) -->\s*$/s)?.[1],
  };
}

function plainText(inline) {
  return inline.children
    .filter(({ type }) => type === "text" || type === "code_inline")
    .map(({ content }) => content)
    .join("");
}

// The `line` of a link or a code span is the first line of its paragraph or table row.
export function parsePage(path, source) {
  const page = { path, anchors: [], links: [], spans: [], blocks: [] };
  const slugger = new Slugger();
  let line = 0;
  let previous;
  for (const token of markdown.parse(source, {})) {
    if (token.map) line = token.map[0] + 1;
    if (token.type === "fence") page.blocks.push(blockOf(token, previous));
    if (previous?.type === "heading_open") page.anchors.push(slugger.slug(plainText(token)));
    for (const child of token.children ?? []) {
      const target = child.attrGet("href") ?? child.attrGet("src");
      if (target !== null) page.links.push({ line, target });
      if (child.type === "code_inline") page.spans.push({ line, text: child.content });
    }
    previous = token;
  }
  return page;
}

function pagesUnder(folder) {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return pagesUnder(path);
    return path.endsWith(".md") ? [path] : [];
  });
}

export const PAGES = ["README.md", ...pagesUnder("docs").sort()].map((path) =>
  parsePage(path, readFileSync(join(ROOT, path), "utf8")),
);

// Returns a page that holds one fenced block for each text, for the tests that plant a mistake.
export function plantedPage(language, ...texts) {
  const blocks = texts.map((text) => `\`\`\`${language}\n${text}\n\`\`\`\n`);
  return parsePage("docs/planted.md", blocks.join("\n"));
}
