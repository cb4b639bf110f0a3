// Checks that the manual's links and images resolve, and that the pages that code cites exist.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { PAGES, ROOT, parsePage } from "./pages.js";

function resolves(path, anchor) {
  if (!anchor) return existsSync(join(ROOT, path));
  return PAGES.some((page) => page.path === path && page.anchors.includes(anchor));
}

function brokenLinks(page) {
  return page.links
    .filter(({ target }) => !/^[a-z]+:/.test(target))
    .filter(({ target }) => {
      const [file, anchor] = decodeURI(target).split("#");
      return !resolves(file ? join(dirname(page.path), file) : page.path, anchor);
    })
    .map(({ line, target }) => `${page.path}:${line}: ${target}`);
}

// Returns "FILE:LINE:docs/PAGE.md#ANCHOR" for each citation. A URL's path is not a citation. The
// fixtures of a release are never edited, and this folder plants mistakes.
function findCitations() {
  const skipped = [".?*", "build", "node_modules", "compatibility", "manual"];
  const pattern = String.raw`(?<![\w/])docs/[\w/-]+\.md(#[\w-]+)?`;
  const flags = ["-rInoP", ...skipped.map((name) => `--exclude-dir=${name}`)];
  return execFileSync("grep", [...flags, pattern, ".", ".ci"], { cwd: ROOT, encoding: "utf8" })
    .trimEnd()
    .split("\n");
}

function isBroken(citation) {
  return !resolves(...citation.split(":").at(-1).split("#"));
}

test("every relative link, anchor and image resolves", () => {
  assert.deepEqual(PAGES.flatMap(brokenLinks), []);
});

test("every page that the source, the chart or a script cites exists", () => {
  assert.deepEqual(findCitations().filter(isBroken), []);
});

test("a planted broken link is found", () => {
  for (const link of ["[a](gone.md)", "[a](quotas.md#gone)", "[a](#gone)", "![a](gone.png)"]) {
    assert.equal(brokenLinks(parsePage("docs/dra.md", `| a |\n|-|\n| ${link} |`)).length, 1, link);
  }
  assert.ok(isBroken("a.cc:1:docs/gone.md"));
  assert.ok(isBroken("a.cc:1:docs/runbook.md#gone"));
});
