// Measures the console's map in headless Chromium, on snapshots. The baseline is a small cluster.
// Each figure is the median of five runs, in milliseconds, until the next frame is drawn.

import { LAPTOP, launchBrowser } from "../tests/console/browser.js";
import { largeCluster } from "../tests/console/objects.js";
import { save, startConsole } from "../tests/support/programs.js";

const RUNS = 5;

// It runs in the page.
async function timeNavigation(hash) {
  const start = performance.now();
  const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  location.hash = hash;
  await changed;
  do await new Promise(requestAnimationFrame);
  while (document.getElementById("content").ariaBusy === "true");
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}

const browser = await launchBrowser();
const figures = {};
for (const size of [64, 256, 5_000]) {
  const ui = await startConsole("--snapshot", save("snapshot.json", largeCluster(size)));
  const times = { "first drawing": [], "another colouring": [], "opening a rack": [] };
  for (let run = 0; run < RUNS; ++run) {
    const page = await browser.newPage({ viewport: LAPTOP });
    await page.goto(`${ui.url}#/what-if`);
    const time = (hash) => page.evaluate(timeNavigation, hash);
    times["first drawing"].push(await time("#/cluster"));
    times["another colouring"].push(await time("#/cluster?by=queue"));
    times["opening a rack"].push(await time("#/cluster?by=queue&level=rack&domain=r2"));
    await page.close();
  }
  const median = (values) => Math.round(values.sort((a, b) => a - b)[RUNS >> 1]);
  figures[`${size} nodes`] = Object.fromEntries(
    Object.entries(times).map(([step, values]) => [step, median(values)]),
  );
  await ui.stop();
}
await browser.close();
console.table(figures);
