// The console on snapshots: of an untidy cluster, of hostile names, of 5,000 nodes and of none.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  gpusOf,
  launchBrowser,
  openPage,
  overflowsSideways,
  PHONE,
  plan,
  rowsUnder,
  sees,
  visit,
} from "./browser.js";
import { largeCluster, node, NOW, pod, runningPod, settings, snapshot } from "./objects.js";
import { save, startConsole } from "../support/programs.js";

const browser = await launchBrowser();
after(() => browser.close());

async function open(t, content, options) {
  const ui = await startConsole("--snapshot", save("snapshot.json", content));
  t.after(ui.stop);
  return openPage(t, browser, ui.url, options);
}

test("an untidy cluster shows failures, cordons, windows and idle GPUs", async (t) => {
  const utilization = {
    version: 1,
    asOf: NOW,
    pods: { notebook: { idleSince: "2026-03-10T09:00:00Z" } },
  };
  const [from, until] = ["2026-03-11T02:00:00Z", "2026-03-11T04:00:00Z"];
  const page = await open(
    t,
    snapshot([
      settings({
        queues: [
          { name: "lab", paused: true, budget: { gpuHours: 50, per: "month" } },
          { name: "vision", parent: "lab" },
        ],
        windows: [{ name: "firmware", nodeSelector: { rack: "r3" }, from, until }],
      }),
      node("ailing", { offered: 7 }),
      node("cordoned", { spec: { unschedulable: true } }),
      node("due", { labels: { rack: "r3" } }),
      node("measured", { gpus: 4, keys: { utilization } }),
      runningPod("notebook", "measured", [0]),
      runningPod("train", "measured", [1, 2]),
      pod("foreign", 2, { nodeName: "due", schedulerName: "default-scheduler" }),
    ]),
  );
  await sees(page, "Snapshot of Mar 10, 12:00:00 UTC", "Cordoned or not ready");
  assert.equal(await gpusOf(page, "ailing"), "7 free, 1 failed");
  assert.equal(await gpusOf(page, "cordoned"), "8 stranded");
  assert.match(await page.locator(".card", { hasText: "due" }).textContent(), /Maintenance in 14h/);
  const [window] = await rowsUnder(page, "Windows");
  assert.deepEqual([window.Nodes, window.From], ["due", "Mar 11, 02:00:00 UTC (in 14h)"]);

  await visit(page, "#/cluster?by=use");
  assert.equal(await gpusOf(page, "measured"), "2 measured, and not idle, 1 idle, 1 free");
  assert.equal((await rowsUnder(page, "Idle pods"))[0]["Idle for"], "3h");
  await visit(page, "#/cluster?by=queue");
  assert.equal(await gpusOf(page, "due"), "2 in no queue, or not known, 6 free");
  await visit(page, "#/node?name=ailing");
  await sees(page, "Failed (weft knows how many GPUs are, but not which)");
  await visit(page, "#/queues");
  await sees(page, "Paused, through lab", "0 of 50 GPU-hours");
});

test("hostile names stay text in every view, and their links work", async (t) => {
  const name = `<img src=x onerror=alert(1)>"'&amp;#?a=%zz\\\u202e\u0007${"w".repeat(120)}`;
  const shown = name.replace("\u202e", "\\u202e").replace("\u0007", "\\u0007");
  const topology = {
    gpus: [
      { index: 0, numa: 0 },
      { index: 1, numa: 0, healthy: false, fault: name },
    ],
    links: [
      ["X", "NV4"],
      ["NV4", "X"],
    ],
  };
  const page = await open(
    t,
    snapshot([
      settings({
        levels: [{ name: "__proto__", label: "rack" }],
        queues: [{ name: "constructor" }],
      }),
      node(name, {
        gpus: 2,
        offered: 1,
        labels: { rack: `r${name}`, "nvidia.com/gpu.product": name },
        keys: { topology },
      }),
      runningPod(name, name, [0], { namespace: name, keys: { "bound-queue": "constructor" } }),
      pod(`${name}2`, 1, { namespace: name, keys: { queue: name } }),
    ]),
    { viewport: PHONE },
  );
  const staysText = async (...texts) => {
    await sees(page, ...texts);
    assert.equal(await page.locator("main img, main script").count(), 0);
    assert.doesNotMatch(await page.locator("body").innerText(), /\u202e/);
    assert.equal(await overflowsSideways(page), false);
  };
  await staysText(`__proto__ r${shown}`);
  await page.locator(".card").click();
  await staysText(`Node ${shown}`, `Failed: <img`, "Wiring");
  await page
    .getByRole("link", { name: `${shown}/${shown}` })
    .first()
    .click();
  await staysText(`Pod ${shown} Running`, "On the map");
  await page.getByRole("link", { name: "constructor" }).click();
  await staysText("Running (1)");
  await visit(page, "#/jobs");
  await staysText(`${shown}/${shown}2`, "Waiting (1)");
  await visit(page, `#/jobs?queue=${encodeURIComponent(name)}`);
  await staysText("there is no queue", "<img");
  await visit(page, "#/what-if");
  await plan(page, pod("p", 1, { nodeSelector: { rack: `r${name}` } }));
  await staysText("Would wait");
  for (const view of [
    "constructor",
    "%zz",
    "cluster?by=__proto__&level=x&page=-1",
    "jobs?state=running&page=1e99",
  ]) {
    await visit(page, `#/${view}`);
    assert.equal(await page.getByRole("alert").textContent(), "", view);
  }
});

for (const [layout, hasLevels, tile, first] of [
  ["in racks", true, "rack r312", "n4992"],
  ["without levels", false, "n4992 to n4999", "n4992"],
]) {
  test(`5,000 nodes ${layout} are tiles, which open to their nodes`, async (t) => {
    const page = await open(t, largeCluster(5_000, { hasLevels }));
    await sees(page, "40,000", "failed (11)");
    assert.ok((await page.locator("#content *").count()) < 5_000);
    await page.locator(".tile", { hasText: tile }).click();
    await sees(page, "Zoomed in on 8 nodes");
    assert.equal(await gpusOf(page, first), "4 allocated, 4 free");
    await page.getByRole("link", { name: "Zoom out" }).click();
    await page.getByRole("searchbox").fill("n4321");
    await page.keyboard.press("Enter");
    assert.equal(await gpusOf(page, "n4321"), "8 allocated");

    await visit(page, "#/jobs?state=running");
    await page.getByRole("link", { name: "Next" }).click();
    await sees(page, "Page 2 of 79");
  });
}

test("nodes that lack a level's label are grouped, and can be reached on a large map", async (t) => {
  const levels = ["zone", "rack"].map((name) => ({ name, label: name }));
  const nodes = Array.from({ length: 900 }, (_, index) =>
    node(`n${index}`, {
      labels: { zone: `z${index % 3}`, ...(index >= 300 && { rack: `r${index % 30}` }) },
    }),
  );
  const page = await open(
    t,
    snapshot([settings({ levels }), ...nodes, node("same", { labels: { rack: "same" } })]),
  );
  await page.getByRole("group", { name: "no zone" }).getByText("rack same").waitFor();
  await page.getByRole("group", { name: "zone z1" }).getByText("no rack").click();
  await sees(page, "Zoomed in on 100 nodes");
  assert.equal(await page.locator(":focus").textContent(), "Cluster");
  await page.getByRole("searchbox").fill("n899");
  await page.keyboard.press("Enter");
  assert.equal(await gpusOf(page, "n899"), "8 free");
});

test("an open window, an elastic gang and NVLink islands are shown as they are", async (t) => {
  const gpus = Array.from({ length: 8 }, (_, index) => ({ index }));
  const links = gpus.map((_, a) =>
    gpus.map((_, b) => (a === b ? "X" : a % 2 === b % 2 ? "NV6" : "SYS")),
  );
  const keys = { gang: "elastic", "gang-size": "1" };
  const windows = [
    { name: "now", nodeSelector: { rack: "r3" }, from: "2026-03-10", until: "2026-03-11" },
  ];
  const page = await open(
    t,
    snapshot([
      settings({ windows }),
      node("closed", { labels: { rack: "r3" } }),
      node("islands", { keys: { topology: { gpus, links } } }),
      runningPod("e0", "islands", [0, 1, 2, 3, 4, 5], { keys }),
      pod("e1", 6, { keys }),
    ]),
  );
  await sees(page, "Maintenance now");
  assert.equal(await page.locator(".card", { hasText: "closed" }).locator(".reserved").count(), 8);
  await visit(page, "#/node?name=islands");
  assert.equal(await page.getByText("NV6 between these 4 GPUs").count(), 2);
  await visit(page, "#/jobs");
  assert.equal((await rowsUnder(page, "Waiting"))[0].GPUs, "6 more");
  assert.equal((await rowsUnder(page, "Running"))[0].GPUs, "6");

  await visit(page, "#/what-if");
  await page.getByRole("textbox").fill("a draft");
  await visit(page, "#/queues");
  await page.goBack();
  assert.equal(await page.getByLabel("Manifests").inputValue(), "a draft");
});

test("each view has a loading state and an empty state", async (t) => {
  const page = await open(t, snapshot([]));
  await sees(page, "No node has GPUs that weft may use");
  await visit(page, "#/jobs");
  await sees(page, "No job is waiting", "No job is running", "No job has ended");

  const held = new Promise((resolve) => page.route("**/api/ListQueues", resolve));
  await page.getByRole("link", { name: "Queues" }).click();
  await sees(page, "Loading…");
  await (await held).continue();
  await sees(page, "No GPU time is recorded");
});
