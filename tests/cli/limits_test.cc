// Input past a limit is refused within the caps on memory and CPU time, naming the limit.
#include <algorithm>
#include <filesystem>
#include <vector>

#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Repeats `text`, replacing # with the repetition's number from 0, and % with the next number.
std::string times(int count, const std::string& text) {
  std::string out;
  for (int i = 0; i < count; ++i) {
    out += replaced(replaced(text, "#", std::to_string(i)), "%", std::to_string(i + 1));
  }
  return out;
}

std::string alias_bomb(int levels) {
  return "a0: &a0 x\n" + times(levels, "a%: &a% [*a#, *a#, *a#, *a#, *a#, *a#, *a#, *a#]\n");
}

std::string job(int pods, std::string_view annotations = "", std::string_view spec = "") {
  return fmt::format(
      "apiVersion: batch/v1\nkind: Job\nmetadata: {{name: j}}\nspec:\n  parallelism: {}\n"
      "  template:\n    metadata: {{annotations: {{{}}}}}\n    spec: {{containers: [{{}}], {}}}\n",
      pods, annotations, spec);
}

std::string gang_with(std::string_view key) {
  return job(2, fmt::format("weft.scheduler/gang: g, weft.scheduler/{}", key));
}

std::string matrix(int gpus) {
  std::string text = times(gpus, "GPU# ") + "CPU Affinity\n";
  for (int gpu = 0; gpu < gpus; ++gpu) {
    text += fmt::format("GPU{} {}X {}0\n", gpu, times(gpu, "SYS "), times(gpus - gpu - 1, "SYS "));
  }
  return text;
}

struct Case {
  std::string_view command;
  std::string input;
  std::string_view says;
};

void expect_refusals(const std::vector<Case>& cases) {
  const Program weft;
  for (const auto& [command, input, says] : cases) {
    SCOPED_TRACE(fmt::format("{} on {}", command, input.substr(0, 80)));
    weft.write("input", input);
    const CommandResult result = weft.run(command);
    EXPECT_TRUE(result.status == 1 || result.status == 2) << result.status;
    EXPECT_TRUE(mentions(result.errors + result.output, says));
  }
}

TEST(Limits, OfFiles) {
  const Program weft;
  const TempDirectory folder;
  write_file(folder / "sparse", "");
  std::filesystem::resize_file(folder / "sparse", 2ULL << 30);
  for (const auto& [command, limit] :
       {std::pair(kCheck, "4 MiB"), std::pair(kTopology, "4 MiB"), std::pair(kPlan, "4 MiB"),
        std::pair(kNodes, "256 MiB"), std::pair(kJobs, "256 MiB"), std::pair(kTop, "1 GiB")}) {
    const CommandResult result =
        weft.run(replaced(std::string(command), "input", folder / "sparse"));
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_TRUE(mentions(result.errors, fmt::format("larger than the limit of {}", limit)));
  }
  EXPECT_TRUE(mentions(weft.run("check - < /dev/zero").errors, "the limit of 4 MiB"));
  expect_refusals({{kJobs, std::string(65U << 20, '\n'), "the limit of 64 MiB"},
                   {kNodes, "kind: Node" + std::string(17U << 20, '\n'), "the limit of 16 MiB"}});
}

TEST(Limits, OfNestingAndAliases) {
  const std::string deep_json = times(200, R"({"a":)") + "1" + std::string(200, '}');
  const std::string config_map =
      "kind: ConfigMap\nmetadata: {name: a, labels: {weft.scheduler/config: x}}\ndata:\n";
  const std::string small_bomb = replaced(alias_bomb(6), "\n", "\\n");
  expect_refusals({
      {kTopology, deep_json, "the limit of 128"},
      {kTop, deep_json, "the limit of 128"},
      {kTopology, "<topology>" + times(99, "<object>") + times(99, "</object>") + "</topology>",
       "the limit of 64"},
      {kCheck, std::string(100'000, '['), "deeper than the limit of 100"},
      {kPlan, times(100'000, "- "), "deeper than the limit of 100"},
      {kPlan, "a0: &a0 x\n" + times(200, "a%: &a% [*a#]\n"), "deeper than the limit of 100"},
      {kCheck, std::string(4'000'000, '['), "the limit of 1000000 values"},
      {kCheck, alias_bomb(30), "the limit of 1000000 values"},
      {kPlan, alias_bomb(30), "the limit of 1000000 values"},
      {kNodes, "kind: Node\n" + alias_bomb(30), "the limit of 1000000 values"},
      {kCheck, config_map + times(20, "  k#: \"" + small_bomb + "\"\n"),
       "the limit of 1000000 values"},
      {kCheck, "- &a " + std::string(1U << 20, 'x') + times(40, "\n- *a"), "32 MiB of text"},
      {kCheck, "queues: &a [*a]", "an alias contains itself"},
      {kCheck, times(100'001, "---\n"), "the limit is 100000 documents"},
      {kPlan, times(4097, "k#: v\n"), "the limit is 4096 keys"},
  });
}

TEST(Limits, OfANode) {
  const std::string listed = "GPU 0: A30 (UUID: GPU-0)\n";
  expect_refusals({
      {kTopology, matrix(65), "the limit for a node is 64 GPUs"},
      {kTopology, times(65, "GPU #: A30 (UUID: GPU-#)\n"), "the limit for a node is 64 GPUs"},
      {kTopology, "Link Type Table\n" + times(65, "GPU# "), "the limit for a node is 64 GPUs"},
      {kTopology, "<system><cpu>" + times(65, "<pci><gpu/></pci>") + "</cpu></system>",
       "the limit for a node is 64 GPUs"},
      {kTopology, "<system><cpu>" + times(257, "<pci><nic/></pci>") + "</cpu></system>",
       "256 NICs"},
      {kTopology, "<system><cpu><pci busid='" + std::string(65, '0') + "'/></cpu></system>",
       "the limit of 64 bytes"},
      {kTopology, listed + times(65, "MIG 1g.6gb Device #: (UUID: MIG-#)\n"),
       "the limit is 64 MIG instances"},
      {kNodes, "sn,gpu\na,65\n", "from 0 to 64"},
  });

  // A node with such an annotation is still used.
  const Program weft;
  weft.write(
      "input",
      snapshot_of(fmt::format(
          R"({{"metadata":{{"name":"n","annotations":{{"weft.scheduler/topology":"{}"}}}}}})",
          std::string(5U << 20, 'x'))));
  EXPECT_TRUE(mentions(weft.run(kNodes).errors, "topology: larger than the limit of 4 MiB"));
}

TEST(Limits, OfWorkloads) {
  const std::string job_set =
      "apiVersion: jobset.x-k8s.io/v1alpha2\nkind: JobSet\nmetadata: {name: s}\nspec:\n  "
      "replicatedJobs:\n";
  expect_refusals({
      {kPlan, job(20'001), "the limit is 20000 pods"},
      {kJobs, job(2'000'000'000), "the limit is 20000 pods"},
      {kPlan, job(1000, "a: " + std::string(200'000, 'x')), "128 MiB in all"},
      {kPlan, job(600, "", "tolerations: [" + times(10'000, "{},") + "]"),
       "the limit is 2000000 labels, tolerations"},
      {kPlan, job_set + times(1025, "  - {name: r#}\n"), "the limit is 1024 roles"},
      {kPlan, job(1, "a: " + std::string(257U << 10, 'x')), "limit of 256 KiB"},
      {kPlan, gang_with("queue: " + std::string(1025, 'x')),
       "queue: its value is over the limit of 1024 bytes"},
      {kPlan, job(16'385, "weft.scheduler/gang: g"), "more than the limit of 16384 pods"},
      {kPlan, gang_with("gang-size: '16385'"),
       "Why:        weft.scheduler/gang-size: \"16385\" is not a whole number from 1 to 16384"},
      {kPlan, gang_with("gang-size: '16385'"), "Would wait (Invalid)"},
      {kPlan, gang_with("segment-size: '16385'"), "from 1 to 16384"},
      {kPlan, gang_with("parallelism: 'tp=2000,dp=2000'"), "the limit of 1048576 GPUs"},
      {kPlan, gang_with("parallelism: 'tp=2000000'"), "the limit of 1048576 GPUs"},
      // The sum of these would overflow.
      {kPlan,
       job(1, "",
           "initContainers: [&c {restartPolicy: Always, resources: {limits: {memory: 1Pi}}}" +
               times(9000, ",*c") + "]"),
       "1 PiB of memory"},
  });
}

TEST(Limits, OfTraces) {
  const std::string header(kJobsHeader);
  const std::string with_models = replaced(header, "\n", ",gpu_spec\n");
  expect_refusals({
      {kJobs, header + "a,0,1,131073\n", "from 0 to 131072"},
      {kJobs, header + times(100, "a,0,1,131072\n"), "the limit is 250000 pods"},
      {kJobs, header + times(100, std::string(1000, 'a') + ",0,1,131072\n"),
       "the names are over the limit of 64 MiB"},
      {kJobs, with_models + "a,0,1,1," + times(33, "m#|"), "the limit is 32 models"},
      {kJobs, header + std::string(1025, 'a') + ",0,1,1\n", "the limit is 1,024 bytes a cell"},
      {kJobs, header + std::string(300, ','), "the limit is 256 columns"},
      {kNodes, "sn,gpu\n" + times(20'001, "n#,8\n"), "the limit is 20000 nodes"},
  });
}

TEST(Limits, OfSettings) {
  expect_refusals({
      {kCheck, "queues:\n" + times(4097, "- name: q#\n"), "the limit is 4096 entries"},
      {kCheck, times(4097, "---\nqueues: [{name: q#}]\n"), "the limit is 4096 queues"},
      {kCheck, "queues:\n- name: q0\n" + times(16, "- {name: q%, parent: q#}\n"),
       "the limit is 16 levels of queues"},
      {kCheck, "queues:\n" + times(62, "- {name: q#, limit: {gpu/M#: 1}}\n"),
       "the limit is 61 GPU models"},
      {kCheck, "queues: [{name: q, namespaces: [" + times(257, "n#,") + "]}]",
       "the limit is 256 entries"},
      {kCheck, "levels:\n" + times(17, "- label: l#\n"), "the limit is 16 entries"},
      {kCheck, "kind: ConfigMap\nmetadata: {name: " + std::string(254, 'a') + "}",
       "the limit is 253 bytes"},
      {kCheck, times(1000, "k#: v\n"), "reading stops at 100 errors"},
  });
}

TEST(Limits, AllowLargeInputs) {
  const std::string many_queues = "queues:\n- &q {name: all, namespaces: [" + times(100, "n#,") +
                                  "]}\n" + times(4095, "- {<<: *q, name: q#}\n");
  const Program weft;
  for (const auto& [command, input, says] :
       std::vector<Case>{{kCheck, many_queues, "valid, with 4096 queues"},
                         {kTopology, matrix(64), "64 GPUs, 0 NICs"},
                         {kPlan, job(16'384, "weft.scheduler/gang: g"), "16384 needed"},
                         {kJobs, job(18'000), "18000 jobs"}}) {
    weft.write("input", input);
    const CommandResult result = weft.run(command);
    EXPECT_TRUE(mentions(result.output, says)) << result.errors;
    EXPECT_LE(std::ranges::count(result.errors, '\n'), 100);
  }
}

}  // namespace
}  // namespace weft
