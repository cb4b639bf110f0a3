// Runs a page's `sh` blocks in one shell, in a scratch copy of the checkout, against the demo.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { WEFT, folder, save } from "../support/programs.js";
import { ROOT } from "./pages.js";
import { VARIABLES } from "./setups.js";

const PAGE_TIMEOUT_MS = 120_000;

// These commands would build, install or push something outside the scratch copy.
const CHANGES_THE_MACHINE = /\b(sudo |docker |scripts\/(?!make-secrets))/;

export function commandsOf(page) {
  return page.blocks.filter(({ language, exemption }) => language === "sh" && !exemption);
}

function makeScratchCopy() {
  const copy = mkdtempSync(join(folder, "page-"));
  for (const name of ["helm", "deploy", "scripts"]) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  mkdirSync(join(copy, "build"));
  symlinkSync(resolve(WEFT), join(copy, "build/weft"));
  symlinkSync(resolve(WEFT), join(copy, "build/kubectl-weft"));
  return copy;
}

function scriptFor(page, { before = {}, after = "true" }) {
  const blocks = commandsOf(page);
  for (const key of Object.keys(before)) {
    const isUsed = blocks.some(({ text }) => text.includes(key));
    assert.ok(isUsed, `setups.js prepares for "${key}", which ${page.path} does not run.`);
  }
  const steps = blocks.flatMap(({ line, text }) => {
    const where = `${page.path}:${line}`;
    assert.doesNotMatch(text, CHANGES_THE_MACHINE, `${where} needs <!-- not run: REASON -->`);
    const preparations = Object.keys(before).filter((key) => text.includes(key));
    // `set -e` ignores a failure on the left of `&&`, so each block's status is tested too.
    return [`echo '==> ${where}'`, ...preparations.map((key) => before[key]), text, "(exit $?)"];
  });
  const cleanUp = [`clean_up() {\n${after}\n}`, "trap clean_up EXIT"];
  return ["set -euo pipefail", "exec 2>&1", ...cleanUp, ...steps].join("\n");
}

// Returns the output of the page's commands, or throws with the output of the block that failed.
export async function runPage(page, demo, setup = {}) {
  const script = save("page.sh", scriptFor(page, setup));
  const cwd = makeScratchCopy();
  const env = {
    ...VARIABLES,
    PATH: `${join(cwd, "build")}:${process.env.PATH}`,
    HOME: folder,
    KUBECONFIG: demo.kubeconfig,
  };
  const stdio = ["ignore", "pipe", "inherit"];
  // A process group of its own lets the timeout end the shell's children too.
  const shell = spawn("bash", [script], { cwd, env, stdio, detached: true });
  const timer = setTimeout(() => process.kill(-shell.pid, "SIGTERM"), PAGE_TIMEOUT_MS);
  let output = "";
  shell.stdout.on("data", (text) => (output += text));
  const [status] = await once(shell, "close");
  clearTimeout(timer);
  if (status === 0) return output;
  const outcome = status === null ? "timed out" : `exited with ${status}`;
  throw new Error(`The shell ${outcome}:\n${output.slice(output.lastIndexOf("==> "))}`);
}

// No kubelet runs the chart's pods, and Helm and `kubectl rollout status` wait for them. This marks
// each replica as ready and each hook as succeeded, until the returned function is called.
// tests/e2e/helm_test.cc runs those pods' programs.
export function simulateChartPods(demo) {
  const flags = ["--kubeconfig", demo.kubeconfig, "--cache-dir", folder, "-n", "weft-system"];
  const format = '-o=jsonpath={.metadata.name} {.spec.restartPolicy} {.status.phase}{"\\n"}';
  const watch = spawn("kubectl", [...flags, "get", "pods", "--watch", format]);
  createInterface(watch.stdout).on("line", (line) => {
    const [name, restartPolicy, phase] = line.split(" ");
    if (phase !== "Pending") return;
    const ready = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    const patch = { status: restartPolicy === "Always" ? ready : { phase: "Succeeded" } };
    const args = ["patch", "pod", name, "--subresource=status", "-p", JSON.stringify(patch)];
    execFile("kubectl", [...flags, ...args]);
  });
  return () => watch.kill();
}
