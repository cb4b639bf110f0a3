// Runs the manual's commands, and checks its documents, against one demo cluster. To print the
// commands' output, set $WEFT_SHOW_OUTPUT.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startDemo } from "../support/programs.js";
import { checkDocument, documentsOf } from "./documents.js";
import { PAGES, plantedPage } from "./pages.js";
import { SETUPS } from "./setups.js";
import { commandsOf, runPage, simulateChartPods } from "./shell.js";

const pod = (metadata) => `apiVersion: v1
kind: Pod
metadata: {name: planted, ${metadata}}
spec: {schedulerName: weft, containers: [{name: main, image: example}]}`;

const PLANTED_DOCUMENTS = [
  ["yaml", "queues: [", /Flow sequence/],
  ["yaml", "queues: [{name: a, limmit: {gpu: 1}}]", /limmit/],
  ["yaml", "grpc: {advertize: a}", /advertize/],
  ["yaml", "resources: {limmits: {cpu: 1}}", /limmits/],
  ["yaml", pod("lables: {}"), /lables/],
  ["yaml", pod("annotations: {weft.scheduler/require-locality: nvlnk}"), /nvlnk/],
  ["json", '{"version": 1,}', /JSON/],
  ["json", '{"version": 1, "gpus": [{"index": 0}], "links": [["Y"]]}', /topology failed/],
  ["promql", "sum(weft_queue_info", /parse error/],
  ["csv", "job_id,submission_time,duration,num_gpu\na,0,1,many", /many/],
  ["", "weft top", /No check reads/],
];

const PLANTED_COMMANDS = [
  ["weft top --gone\ntrue", /planted.md:5\n.*--gone/s],
  ["weft explain gone | cat", /planted.md:5\n.*gone/s],
  ["kubectl get pod gone && true", /planted.md:5\n.*NotFound/s],
  ['echo "$GONE"', /unbound variable/],
  ["scripts/gone", /not run: REASON/],
];

async function checkDocuments(t, demo) {
  for (const page of PAGES) {
    for (const block of documentsOf(page)) {
      await t.test(`${page.path}:${block.line} is valid`, () => checkDocument(block, demo));
    }
  }
  await t.test("a planted mistake in a document is found", () => {
    for (const [language, text, message] of PLANTED_DOCUMENTS) {
      const [block] = documentsOf(plantedPage(language, text));
      assert.throws(() => checkDocument(block, demo), message, text);
    }
  });
}

async function runCommands(t, demo) {
  await t.test("a planted mistake in a command is found", async () => {
    for (const [text, message] of PLANTED_COMMANDS) {
      await assert.rejects(runPage(plantedPage("sh", "true", text, "true"), demo), message, text);
    }
  });
  const rank = (page) => SETUPS[page.path]?.last ?? 0;
  const pages = PAGES.filter((page) => commandsOf(page).length > 0);
  for (const page of pages.sort((a, b) => rank(a) - rank(b))) {
    await t.test(`the commands of ${page.path} succeed`, async () => {
      const output = await runPage(page, demo, SETUPS[page.path]);
      if (process.env.WEFT_SHOW_OUTPUT) console.log(output);
    });
  }
}

function reportCounts(t) {
  const exempt = PAGES.flatMap(({ path, blocks }) =>
    blocks
      .filter(({ language, exemption }) => language === "sh" && exemption)
      .map(({ line, exemption }) => `${path}:${line} is not run: ${exemption}`),
  );
  for (const line of exempt) t.diagnostic(line);
  const [run, checked] = [commandsOf, documentsOf].map((select) => PAGES.flatMap(select).length);
  t.diagnostic(`Blocks: ${run} run, ${checked} checked, ${exempt.length} not run.`);
}

test("the manual's examples", async (t) => {
  const demo = startDemo();
  demo.kubectl("create", "namespace", "weft-system");
  const stopSimulating = simulateChartPods(demo);
  try {
    await checkDocuments(t, demo);
    await runCommands(t, demo);
    reportCounts(t);
  } finally {
    stopSimulating();
    await demo.stop();
  }
});
