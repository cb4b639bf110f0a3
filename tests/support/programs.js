// Starts the real programs that the tests need, on loopback. $WEFT_PROGRAM names weft's binary.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const WEFT =
  process.env.WEFT_PROGRAM ?? new URL("../../build/weft", import.meta.url).pathname;

export const folder = mkdtempSync(join(tmpdir(), "weft-tests-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function save(name, content) {
  writeFileSync(
    join(folder, name),
    typeof content === "string" ? content : JSON.stringify(content),
  );
  return join(folder, name);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export function startWeft(...args) {
  const child = spawn(WEFT, args, { stdio: ["ignore", "pipe", "pipe"] });
  const errors = [];
  child.stderr.on("data", (text) => errors.push(text));
  const closed = once(child, "close");
  const kill = () => child.kill();
  process.on("exit", kill);
  return {
    output: child.stdout,
    errors: () => errors.join(""),
    closed,
    stop() {
      process.off("exit", kill);
      kill();
      return closed;
    },
  };
}

export async function startConsole(...flags) {
  const listen = flags.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
  const ui = startWeft("ui", "-o", "json", ...listen, ...flags);
  for await (const line of createInterface(ui.output)) return { ...ui, url: JSON.parse(line).url };
  await ui.closed;
  throw new Error(`weft ui did not start: ${ui.errors()}`);
}

// Plays the demo on a real control plane, and leaves that running until it is stopped, or until the
// tests' process exits.
export function startDemo() {
  const output = execFileSync(WEFT, ["demo", "--keep"], { encoding: "utf8" });
  const find = (pattern) => {
    if (!pattern.test(output)) throw new Error(`The demo did not print ${pattern}:\n${output}`);
    return output.match(pattern)[1];
  };
  const pid = Number(find(/kill (\d+)/));
  const kill = () => process.kill(pid);
  process.on("exit", kill);
  const kubeconfig = find(/KUBECONFIG=(\S+)/);
  const kubectl = (args, input) =>
    execFileSync("kubectl", ["--kubeconfig", kubeconfig, "--cache-dir", folder, ...args], {
      encoding: "utf8",
      input,
    });
  return {
    get url() {
      return find(/The console is at (\S+)/);
    },
    kubeconfig,
    kubectl: (...args) => kubectl(args),
    create: (...items) =>
      kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items })),
    async stop() {
      process.off("exit", kill);
      kill();
      // The demo removes its files after its programs have ended.
      while (existsSync(kubeconfig)) await sleep(50);
    },
  };
}
