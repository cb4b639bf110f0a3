// Checks the commands that the manual names without running them: weft's commands and their flags
// must be in `--help`, and the scripts must exist.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { WEFT } from "../support/programs.js";
import { PAGES, ROOT, parsePage } from "./pages.js";

// Matches weft where a shell expects a program, and captures its command and its arguments.
const INVOCATION = /(?:^|[|;&($]) *(?:kubectl |build\/)?weft ([a-z][\w-]*)([^|;&)#\n]*)/gm;
const FLAG = /(?<=^|[\s[,])--?[a-z][\w-]*/g;
const SCRIPT = /(?<![\w/])(?:scripts\/[\w/.-]*\w|bench\/run|\.ci\/run)/g;

const flagsByCommand = new Map();

// Returns null if weft has no such command.
function flagsOf(command) {
  if (!flagsByCommand.has(command)) {
    const { stdout, error } = spawnSync(WEFT, [command, "--help"], { encoding: "utf8" });
    assert.ifError(error);
    const options = stdout.match(/^ {2}-\S+/gm) ?? [];
    const exists = stdout.includes(`Usage: weft ${command} `);
    flagsByCommand.set(command, exists ? options.join("").match(FLAG) : null);
  }
  return flagsByCommand.get(command);
}

function* unknownNamesIn(text) {
  for (const [, command, rest] of text.replaceAll("\\\n", " ").matchAll(INVOCATION)) {
    const known = flagsOf(command);
    if (!known) yield `weft ${command}`;
    for (const flag of rest.match(FLAG) ?? []) {
      if (known && !known.includes(flag)) yield `weft ${command} ${flag}`;
    }
  }
  yield* (text.match(SCRIPT) ?? []).filter((script) => !existsSync(join(ROOT, script)));
}

function unknownNames(page) {
  const notRun = page.blocks.filter((block) => block.language !== "sh" || block.exemption);
  return [...page.spans, ...notRun].flatMap(({ line, text }) =>
    [...unknownNamesIn(text)].map((name) => `${page.path}:${line}: ${name}`),
  );
}

test("every command, flag and script that the manual names exists", () => {
  assert.deepEqual(PAGES.flatMap(unknownNames), []);
});

test("a planted unknown name is found", () => {
  const exempt = (text) => `<!-- not run: a reason -->\n\`\`\`sh\n${text}\n\`\`\``;
  for (const [source, name] of [
    ["`weft explian POD`", "weft explian"],
    ["`weft top --idle --waiting`", "weft top --waiting"],
    ["`weft jobs [-x]`", "weft jobs -x"],
    ["`scripts/gone --keep`", "scripts/gone"],
    [exempt("true && build/weft serve \\\n  --gone=1"), "weft serve --gone"],
  ]) {
    const found = unknownNames(parsePage("planted.md", source));
    assert.deepEqual(
      found.map((problem) => problem.split(": ")[1]),
      [name],
    );
  }
});
