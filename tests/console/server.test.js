// Whom the console's server answers.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { launchBrowser } from "./browser.js";
import { node, snapshot } from "./objects.js";
import { save, startConsole } from "../support/programs.js";

const file = save("snapshot.json", snapshot([node("n1")]));
const ui = await startConsole("--snapshot", file);
after(ui.stop);
const { host, port, origin } = new URL(ui.url);

async function send(method, path, headers, body = "{}") {
  const sent = request(origin + path, { method, headers }).end(method === "POST" ? body : "");
  const [response] = await once(sent, "response");
  return { status: response.statusCode, body: await text(response) };
}

for (const [headers, status] of [
  [{}, 200],
  [{ origin }, 200],
  [{ host: "localhost:9000", origin: "http://localhost:9000" }, 200],
  [{ host: `[::1]:${port}` }, 200],
  [{ host: "localhost" }, 200],
  [{ host: `rebound.example:${port}` }, 403],
  [{ host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` }, 403],
  [{ host: `127.0.0.1.example:${port}` }, 403],
  [{ host: "localhost:port" }, 403],
  [{ origin: "http://other.example" }, 403],
  [{ origin: "http://127.0.0.1:1" }, 403],
  [{ origin: `https://${host}` }, 403],
  [{ origin: "null" }, 403],
]) {
  test(`${JSON.stringify(headers).replaceAll(port, "PORT")} gets ${status}`, async () => {
    assert.equal((await send("GET", "/", headers)).status, status);
    const reply = await send("POST", "/api/GetClusterMap", headers);
    assert.equal(reply.status, status);
    assert.equal(reply.body.includes("n1"), status === 200);
  });
}

test("only the console's queries are relayed, and only from JSON", async () => {
  assert.equal((await send("POST", "/api/TakeSnapshot")).status, 404);
  assert.equal((await send("GET", "/api/GetClusterMap")).status, 405);
  assert.equal((await send("POST", "/api/ListJobs", {}, '{"queue":')).status, 400);
});

test("a page of another origin can neither query the console nor frame it", async (t) => {
  const other = createServer((_, response) => {
    response.setHeader("Content-Type", "text/html").end(`<iframe src="${ui.url}"></iframe>`);
  }).listen(0, "127.0.0.1");
  const browser = await launchBrowser();
  t.after(() => browser.close().then(() => other.close()));
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  assert.equal(await page.frames()[1].locator(".brand").count(), 0);
  const outcome = await page.evaluate(
    (url) =>
      fetch(url, { method: "POST", body: "{}", mode: "no-cors" }).then(
        () => "sent",
        () => "blocked",
      ),
    `${ui.url}api/GetClusterMap`,
  );
  assert.equal(outcome, "blocked");
});

test("the console listens on loopback only, and says when its port is taken", async () => {
  await assert.rejects(
    startConsole("--snapshot", file, "--listen", ":0"),
    /not a loopback address/,
  );
  await assert.rejects(
    startConsole("--snapshot", file, "--listen", host),
    /--listen: cannot listen/,
  );
});
