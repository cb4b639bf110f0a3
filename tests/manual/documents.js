// Checks each block that is not shell by giving it to the program that would read it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import YAML from "yaml";

import { WEFT, folder, save } from "../support/programs.js";
import { ROOT } from "./pages.js";

const CHART = join(ROOT, "helm/weft");
const CHART_VALUES = YAML.parse(readFileSync(join(CHART, "values.yaml"), "utf8"));
const OPTIONAL_APIS = [
  "monitoring.coreos.com/v1",
  "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy",
];

function run(program, args, { input, statuses = [0] } = {}) {
  const { status, stdout, stderr, error } = spawnSync(program, args, { input, encoding: "utf8" });
  assert.ifError(error);
  assert.ok(statuses.includes(status), `${program} ${args[0]} failed:\n${stdout}${stderr}`);
  return stdout;
}

function checkManifests(text, objects, demo) {
  const cluster = ["--kubeconfig", demo.kubeconfig];
  const dryRun = ["create", "--dry-run=server", "--validate=strict", "-f", "-"];
  run("kubectl", [...dryRun, ...cluster, "--cache-dir", folder], { input: text });
  const has = (...kinds) => objects.some(({ kind }) => kinds.includes(kind));
  if (has("ConfigMap")) run(WEFT, ["check", "-"], { input: text });
  if (has("Pod", "Job")) {
    // A plan exits with 1 if the pods would wait, which is a mistake only if they are invalid.
    const plan = run(WEFT, ["plan", "-f", "-", ...cluster], { input: text, statuses: [0, 1] });
    assert.doesNotMatch(plan, /\(Invalid\)/, plan);
  }
}

// Completes a fragment of a pod, or of its container.
function podAround({ spec, ...container }) {
  const containers = [{ name: "main", image: "example", ...container }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "fragment" },
    spec: { schedulerName: "weft", containers, ...spec },
  };
}

function checkYaml(text, demo) {
  const documents = YAML.parseAllDocuments(text).map((document) => {
    assert.ifError(document.errors[0]);
    return document.toJS();
  });
  const [first] = documents;
  if (first.kind) {
    checkManifests(text, documents, demo);
  } else if (first.spec || first.resources) {
    const pod = podAround(first);
    checkManifests(YAML.stringify(pod), [pod], demo);
  } else if (Object.keys(first).every((key) => key in CHART_VALUES)) {
    const apis = OPTIONAL_APIS.map((api) => `--api-versions=${api}`);
    run("helm", ["template", "weft", CHART, ...apis, "-f", "-"], { input: text });
  } else {
    run(WEFT, ["check", "-"], { input: text });
  }
}

function checkJson(text) {
  if (JSON.parse(text).gpus) run(WEFT, ["topology", save("topology.json", text)]);
}

function checkQuery(expr) {
  const rules = { groups: [{ name: "manual", rules: [{ record: "example", expr }] }] };
  run("promtool", ["check", "rules", save("rules.yaml", rules)]);
}

function checkTrace(input) {
  const nodes = save("nodes.csv", "sn,gpu,rack\nn1,8,r1\nn2,8,r1\n");
  run(WEFT, ["simulate", "--nodes", nodes, "--jobs", "-"], { input });
}

const CHECKS = { yaml: checkYaml, json: checkJson, promql: checkQuery, csv: checkTrace };

// `text` holds output, and shell.js runs `sh`.
export function documentsOf(page) {
  return page.blocks.filter(({ language }) => language !== "text" && language !== "sh");
}

export function checkDocument({ language, text }, demo) {
  assert.ok(language in CHECKS, `No check reads a block in the language "${language}".`);
  CHECKS[language](text, demo);
}
