// Drives Chromium, which is found on PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const LAPTOP = { width: 1366, height: 768 };
export const PHONE = { width: 360, height: 740 };

export function launchBrowser() {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens a page for one test. The test fails if the page throws, opens a dialog, breaks its Content
 * Security Policy, or requests anything from another origin.
 */
export async function openPage(test, browser, url, options = {}) {
  const page = await browser.newPage({ viewport: LAPTOP, timezoneId: "UTC", ...options });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

// Waits until the page shows each of the texts.
export async function sees(page, ...texts) {
  for (const text of texts) {
    await page
      .locator("body", { hasText: text })
      .waitFor()
      .catch(async () => {
        assert.fail(`The page lacks ${text}:\n${await page.locator("body").innerText()}`);
      });
  }
}

// Goes to a view without loading the page again, as a link does.
export async function visit(page, hash) {
  await page.evaluate(async (hash) => {
    if (location.hash === hash) return;
    location.hash = hash;
    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  }, hash);
  await page.locator("#content[aria-busy=false]").waitFor({ state: "attached" });
}

export async function plan(page, manifests) {
  await page
    .getByRole("textbox")
    .fill(typeof manifests === "string" ? manifests : JSON.stringify(manifests));
  await page.getByRole("button", { name: "Plan" }).click();
}

// The rows of the table under a heading, each as an object whose keys are the columns' headings.
export async function rowsUnder(page, heading) {
  const title = page.getByRole("heading", { name: heading }).first();
  const table = title.locator("xpath=following::table[1]");
  return table.evaluate(({ tBodies }) =>
    [...tBodies[0].rows].map(({ cells }) =>
      Object.fromEntries([...cells].map((cell) => [cell.dataset.label, cell.textContent.trim()])),
    ),
  );
}

// What a screen reader says of a node's GPUs on the map.
export function gpusOf(page, node) {
  const card = page.locator(".card", {
    has: page.locator(".name", { hasText: new RegExp(`^${node} `) }),
  });
  return card.getByRole("img").getAttribute("aria-label");
}

export async function listAccessibilityFaults(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run());
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
}

export const overflowsSideways = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
