// Each view, on the demo's cluster: a real control plane, with simulated nodes.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  gpusOf,
  LAPTOP,
  launchBrowser,
  listAccessibilityFaults,
  openPage,
  overflowsSideways,
  PHONE,
  plan,
  rowsUnder,
  sees,
  visit,
} from "./browser.js";
import { pod } from "./objects.js";
import { startConsole, startDemo } from "../support/programs.js";

const demo = startDemo();
const browser = await launchBrowser();
after(() => browser.close());

const open = (t, hash = "", options = {}) => openPage(t, browser, demo.url + hash, options);
const onModel = (model) => ({ "nvidia.com/gpu.product": model });

test("the map shows racks, and colours GPUs by state, queue or use", async (t) => {
  const page = await open(t);
  const rack = page.getByRole("group", { name: "rack r1" });
  await rack.waitFor();
  assert.deepEqual(await rack.locator(".name").allTextContents(), ["h100-1 H100", "h100-3 H100"]);
  assert.equal(await gpusOf(page, "l4-1"), "2 allocated, 2 free");
  await page.getByRole("group", { name: "no rack" }).getByText("b200-1").waitFor();
  for (const cell of await page.locator(".legend .gpu").all()) {
    assert.equal(await cell.evaluate((each) => getComputedStyle(each).borderStyle), "solid");
  }
  assert.match(await gpusOf(page, "shared-1"), /partly allocated/);
  const reservations = await rowsUnder(page, "Reservations");
  assert.equal(reservations.find((row) => row.For === "default/speech-big").Nodes, "b200-1");

  await page.getByRole("link", { name: "Queue", exact: true }).click();
  await sees(page, "vision (4)");
  assert.equal(await gpusOf(page, "b200-1"), "4 speech, 4 vision");
  await page.getByRole("link", { name: "Measured use" }).click();
  await sees(page, "not measured");
  await page.goBack();
  await page.reload();
  await sees(page, "vision (4)");
});

test("a node opens to its wiring", async (t) => {
  const page = await open(t);
  await page.locator(".card", { hasText: "a100-1" }).click();
  await sees(page, "Node a100-1", "NUMA 1", "default/eval-1");
  const gpus = await rowsUnder(page, "GPUs");
  assert.deepEqual(
    gpus.map((row) => row["NVLink to"]),
    ["2", "3", "0", "1", "5", "4", "7", "6"],
  );
  assert.equal(gpus[0]["Nearest NICs"], "mlx5_0");
  assert.equal(await page.locator(".wiring .nvlink").count(), 4);
  await visit(page, "#/node?name=h100-1");
  await sees(page, "between these 8 GPUs", "mlx5_7");
  await visit(page, "#/node?name=a10-1");
  await sees(page, "weft does not know how this node is wired");
  await visit(page, "#/node?name=gone");
  await sees(page, 'there is no node "gone"');
});

test("the queues show use against guarantee and limit, and cost", async (t) => {
  const page = await open(t, "#/queues");
  const vision = (await rowsUnder(page, "Queues")).find((row) => row.Queue === "vision");
  assert.match(vision.Use, /4 used, 4 guaranteed, limit 16.*gpu\/B2004 used, 4 guaranteed/);
  assert.equal(vision["Cost an hour"], "20");
  await sees(page, "Usage from");
  await page.getByRole("link", { name: "speech" }).first().click();
  const waiting = await rowsUnder(page, "Waiting");
  assert.deepEqual(
    waiting.map((row) => row.Job),
    ["default/speech-big", "default/speech-long"],
  );
});

test("the jobs are listed as waiting in order, running and ended", async (t) => {
  const page = await open(t, "#/jobs");
  const positions = (await rowsUnder(page, "Waiting")).map((row) => row.Position);
  assert.deepEqual(positions, ["1", "2", "3", "4", "–", "–"]);
  const llm = (await rowsUnder(page, "Running")).find((row) => row.Job === "default/llm");
  assert.deepEqual([llm.Pods, llm.GPUs, llm.Nodes], ["2", "16", "h100-1, h100-3"]);
  const ended = await rowsUnder(page, "Ended");
  assert.equal(ended.find((row) => row.Job === "default/pretrain").Outcome, "Succeeded");
  assert.equal(
    ended.find((row) => row.Outcome === "Evicted" && row.Queue === "vision")["Last eviction"],
    "Reclaimed for default/speech-1",
  );
  assert.ok(ended.every((row) => row.Ended));

  await page.getByLabel("Name", { exact: true }).fill("no-such-job");
  await page.keyboard.press("Enter");
  await sees(page, "No waiting job matches.", "No running job matches.", "ended jobs matches");
  await visit(page, "#/jobs?find=Default/llm");
  await sees(page, "Running (1)");
  await visit(page, "#/jobs?queue=visoin");
  await sees(page, 'did you mean "vision"?');
});

test("a job's page has its reason, start, blockers, GPUs and timeline", async (t) => {
  const page = await open(t, "#/jobs");
  await page.getByRole("link", { name: "default/speech-big" }).click();
  await sees(page, "NoRoom", "Starts by", "Estimated start", "Timeline", "Waited");
  const blockers = await rowsUnder(page, "Pods that it waits for");
  assert.ok(blockers.some((row) => row.Pod === "default/speech-1" && /^in /.test(row["Ends by"])));
  assert.match(await gpusOf(page, "b200-1"), /used by a pod that it waits for/);

  await visit(page, "#/job?namespace=default&name=gang/llm");
  await sees(page, "Why there", "2 pods on h100-1, h100-3 in rack r1");
  assert.equal(await gpusOf(page, "h100-3"), "8 allocated to it");
  await visit(page, "#/job?namespace=default&name=vision-1");
  await sees(page, "Evicted", "Reclaimed for default/speech-1");
  await visit(page, "#/job?namespace=default&name=swep");
  await sees(page, "Not found", 'did you mean "sweep"?');
});

test("what if shows where a manifest would go and whom it would evict", async (t) => {
  demo.kubectl("create", "priorityclass", "urgent", "--value=1000");
  const before = demo.kubectl("get", "pods", "-o", "name");
  const page = await open(t, "#/what-if");
  await sees(page, "Paste a manifest");
  await page.getByRole("button", { name: "Try an example" }).click();
  await sees(page, "Everything would start", "Would start now", "would get (4)");

  await plan(page, pod("rush", 4, { priorityClassName: "urgent", nodeSelector: onModel("L4") }));
  await sees(page, "Would evict 2 pods");
  const victims = await rowsUnder(page, "Pods that it would evict");
  assert.deepEqual(victims.map((row) => row.Pod).sort(), ["default/serve-1", "default/serve-2"]);
  assert.equal(await gpusOf(page, "l4-1"), "2 would get, 2 taken from a victim");

  await plan(page, pod("huge", 64));
  await sees(page, "Not everything would start", "Would wait", "NeverFits");
  assert.equal(demo.kubectl("get", "pods", "-o", "name"), before);
});

test("a manifest that cannot be read gets a message, and stays in the field", async (t) => {
  const page = await open(t, "#/what-if");
  const misspelt = JSON.stringify(pod("p", 1)).replace("resources", "resorces");
  for (const [manifests, message] of [
    ["kind: Pod\nspec: [unclosed\n", /line \d/],
    [misspelt, "resorces"],
    [`# ${"é".repeat(2_200_000)}`, "over the limit of 4 MiB"],
  ]) {
    await page.getByRole("textbox").evaluate((field, text) => (field.value = text), manifests);
    await page.getByRole("button", { name: "Plan" }).click();
    await sees(page, "weft cannot read these manifests", message);
    assert.ok((await page.getByRole("textbox").inputValue()) === manifests);
  }
});

test("the console works by keyboard alone", async (t) => {
  const page = await open(t);
  const tabTo = async (text) => {
    for (let presses = 0; presses < 100; ++presses) {
      await page.keyboard.press("Tab");
      const focused = await page.evaluate(() => document.activeElement.closest("a")?.textContent);
      if (focused?.startsWith(text)) return page.keyboard.press("Enter");
    }
    assert.fail(`Tab does not reach ${text}`);
  };
  await sees(page, "l4-1");
  await tabTo("l4-1");
  await sees(page, "Wiring");
  assert.equal(await page.locator(":focus").textContent(), "Node l4-1");
  await tabTo("default/serve-1");
  await sees(page, "It is bound to l4-1");
});

for (const [colorScheme, viewport] of [
  ["light", LAPTOP],
  ["dark", PHONE],
]) {
  test(`every view is accessible in ${colorScheme}, and fits ${viewport.width} pixels`, async (t) => {
    const page = await open(t, "#/what-if", { colorScheme, viewport });
    await page.getByRole("button", { name: "Try an example" }).click();
    for (const view of [
      "what-if",
      "cluster?by=queue",
      "node?name=a100-1",
      "queues",
      "jobs",
      "job?namespace=default&name=speech-big",
      "node?name=gone",
      "nowhere",
    ]) {
      await visit(page, `#/${view}`);
      assert.deepEqual(await listAccessibilityFaults(page), [], view);
      assert.equal(await overflowsSideways(page), false, view);
    }
  });
}

for (const [source, flags] of [
  ["Live", []],
  ["Read from the API server", ["--direct"]],
]) {
  test(`a view updates in place (${source}), and keeps the focus and what was typed`, async (t) => {
    const ui = await startConsole("--kubeconfig", demo.kubeconfig, ...flags);
    t.after(ui.stop);
    const page = await openPage(t, browser, `${ui.url}#/jobs?state=waiting`);
    await sees(page, source);
    await page.getByLabel("Queue").fill("half typed");
    await page.getByRole("link", { name: "default/typo" }).focus();
    const name = `late-${flags.length}`;
    demo.create(pod(name, 8, { nodeSelector: onModel("A100") }));
    await sees(page, name);
    assert.equal(await page.locator(":focus").textContent(), "default/typo");
    assert.equal(await page.getByLabel("Queue").inputValue(), "half typed");
  });
}
