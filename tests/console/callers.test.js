// What tenants and strangers see, and what happens when a connection is lost. These run a weft of
// their own, with TLS, on the demo's control plane.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { launchBrowser, openPage, plan, rowsUnder, sees, visit } from "./browser.js";
import { node, pod, runningPod } from "./objects.js";
import { folder, freePort, save, startConsole, startDemo, startWeft } from "../support/programs.js";

const demo = startDemo();
const browser = await launchBrowser();

const [certificate, key] = ["tls.crt", "tls.key"].map((name) => join(folder, name));
execFileSync(
  "openssl",
  [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-noenc",
    "-subj",
    "/CN=weft",
    "-addext",
    "subjectAltName=IP:127.0.0.1",
    "-keyout",
    key,
    "-out",
    certificate,
  ],
  { stdio: "pipe" },
);
demo.kubectl("create", "namespace", "secure");
demo.kubectl("create", "namespace", "team");
demo.kubectl("create", "serviceaccount", "member", "-n", "team");
demo.kubectl("create", "role", "look", "-n", "team", "--verb=list", "--resource=pods");
demo.kubectl(
  "create",
  "rolebinding",
  "look",
  "-n",
  "team",
  "--role=look",
  "--serviceaccount=team:member",
);
const onNode = { schedulerName: "secure", nodeSelector: { pool: "secure" } };
demo.create(
  node("s1", { gpus: 4, labels: { pool: "secure" } }),
  runningPod("secret", "s1", [0, 1, 2], onNode),
  runningPod("ours", "s1", [3], { ...onNode, namespace: "team" }),
  pod("hidden", 4, onNode),
  pod("mine", 2, { ...onNode, namespace: "team" }),
);

const address = `127.0.0.1:${await freePort()}`;
async function startService() {
  const metrics = `127.0.0.1:${await freePort()}`;
  const started = startWeft(
    "serve",
    `--kubeconfig=${demo.kubeconfig}`,
    "--namespace=secure",
    "--scheduler-name=secure",
    "--listen=127.0.0.1:0",
    `--metrics-listen=${metrics}`,
    `--grpc-listen=${address}`,
    `--tls-cert=${certificate}`,
    `--tls-key=${key}`,
    `--client-ca=${certificate}`,
  );
  const isReady = () =>
    fetch(`http://${metrics}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  for (let tries = 0; !(await isReady()); ++tries) {
    assert.ok(tries < 600, started.errors());
    await setTimeout(100);
  }
  return started;
}
let service = await startService();
after(() => Promise.all([service.stop(), browser.close()]));

function kubeconfigWith(token) {
  const server = readFileSync(demo.kubeconfig, "utf8").match(/https:[^"]+/)[0];
  const authority = join(dirname(demo.kubeconfig), "server.crt");
  return save("kubeconfig", {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u", namespace: "team" } }],
    clusters: [{ name: "c", cluster: { server, "certificate-authority": authority } }],
    users: [{ name: "u", user: { token } }],
  });
}
const tenantToken = () => demo.kubectl("create", "token", "member", "-n", "team").trim();

async function openAs(t, kubeconfig, ...flags) {
  const ui = await startConsole(
    "--kubeconfig",
    kubeconfig,
    "--server",
    address,
    "--tls-ca",
    certificate,
    ...flags,
  );
  t.after(ui.stop);
  return { ui, page: await openPage(t, browser, ui.url) };
}

test("an administrator sees every namespace", async (t) => {
  const { page } = await openAs(t, demo.kubeconfig);
  await visit(page, "#/node?name=s1");
  await sees(page, "default/secret", "team/ours", "default/hidden");
});

test("a tenant sees only its own namespace, on the page and in the replies", async (t) => {
  const { page } = await openAs(t, kubeconfigWith(tenantToken()));
  const replies = [];
  await page.route("**/api/*", async (route) => {
    const response = await route.fetch();
    replies.push(await response.text());
    await route.fulfill({ response });
  });
  for (const [view, ...texts] of [
    ["jobs", "only the pods and jobs of the namespace team", "team/mine", "team/ours"],
    ["cluster?by=queue", "only the pods and jobs of the namespace team", "(another namespace's)"],
    ["node?name=s1", "team/ours", "(another namespace's)"],
    ["queues", "in the namespace team"],
    ["job?namespace=team&name=mine", "(another namespace's)", "Timeline"],
    ["what-if"],
  ]) {
    await visit(page, `#/${view}`);
    await sees(page, ...texts);
  }
  await plan(page, pod("more", 2, { ...onNode, namespace: "team" }));
  await sees(page, "Would wait");
  await page.unrouteAll({ behavior: "wait" });
  assert.match(replies.join(), /mine/);
  assert.doesNotMatch(replies.join(), /secret|hidden|"namespace":"default"/);

  await plan(page, pod("theirs", 1, onNode));
  await sees(page, 'in namespace "default", not "team"');
  for (const view of ["jobs?namespace=default", "job?namespace=default&name=secret"]) {
    await visit(page, `#/${view}`);
    await sees(page, "weft refused the request", "may not list");
    assert.equal(await page.locator("#content").textContent(), "");
  }
});

test("a stranger is refused, until the kubeconfig has a valid token", async (t) => {
  const { page } = await openAs(t, kubeconfigWith("expired"));
  await sees(page, "weft refused the request", "that the cluster accepts");
  kubeconfigWith(tenantToken());
  await sees(page, "s1");
  assert.equal(await page.getByRole("alert").textContent(), "");
});

test("a lost connection is reported, keeps the view, and recovers", async (t) => {
  const listen = ["--listen", `127.0.0.1:${await freePort()}`];
  const { page, ui } = await openAs(t, demo.kubeconfig, ...listen);
  const recovers = () =>
    page.getByText("The connection to weft is lost").waitFor({ state: "detached" });
  await visit(page, "#/jobs");
  await sees(page, "team/mine");

  await service.stop();
  await sees(
    page,
    "The connection to weft is lost",
    `nothing answers at ${address}`,
    "out of date",
  );
  assert.equal((await rowsUnder(page, "Waiting")).length, 2);
  service = await startService();
  await recovers();

  assert.deepEqual(await ui.stop(), [0, null]);
  await sees(page, "The weft ui command does not answer");
  await openAs(t, demo.kubeconfig, ...listen);
  await recovers();
});
