// Files as editors, shells, chats and spreadsheets save them read like clean ones.
#include <map>
#include <vector>

#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr std::string_view kMatrix =
    "\tGPU0\tGPU1\tCPU Affinity\tNUMA Affinity\nGPU0\tX\tNV2\t0-3,8-11\t0\nGPU1\tNV2\tX\t\t1\n";
constexpr std::string_view kPod =
    R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "NAME"},
 "spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": 2}}}]}}
)";

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string out = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) out += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return out;
}

std::string read_as(std::string_view command, std::string_view input) {
  const Program weft;
  weft.write("input", input);
  const CommandResult result = weft.run(command);
  return result.status == 0 ? result.output : "refused: " + result.errors;
}

TEST(SavedFiles, ReadAlikeInEveryReader) {
  const std::string snapshot = snapshot_of(
      R"({"metadata":{"name":"n"},"status":{"allocatable":{"nvidia.com/gpu":"4","pods":"9"}}})");
  const std::vector<std::pair<std::string_view, std::string>> readers = {
      {kCheck, "queues:\n  - name: a\n  - name: b\n"},
      {kTopology, std::string(kMatrix)},
      {kTopology, "{\"gpus\": [{\"index\": 0}],\n\"links\": [[\"X\"]]}\n"},
      {kPlan, std::string(kPod)},
      {kTop, snapshot},
      {kNodes, snapshot},
      {kNodes, "sn,gpu\na,4\nb,2\n"},
      {kJobs, std::string(kPod)},
      {kJobs, std::string(kJobsHeader) + "a,0,10,8\nb,1,10,8\n"}};
  for (const auto& [command, clean] : readers) {
    const std::string expected = read_as(command, clean);
    EXPECT_FALSE(mentions(expected, "refused: "));
    const std::string windows = replaced(clean, "\n", "\r\n");
    for (const auto& [how, saved] : std::map<std::string, std::string>{
             {"Notepad", "\xEF\xBB\xBF" + windows},
             {"PowerShell", utf16(windows, /*big_endian=*/false)},
             {"big-endian UTF-16", utf16(clean, /*big_endian=*/true)},
             {"blank lines", "\n\n" + replaced(clean, "\n", "\n\n")}}) {
      EXPECT_EQ(read_as(command, saved), expected) << command << ", from " << how;
    }
    EXPECT_TRUE(mentions(read_as(command, utf16(clean, /*big_endian=*/false).substr(2)),
                         "UTF-16 with no byte order mark"));
  }
}

TEST(SavedFiles, ReadAlikeInTheirOwnForms) {
  struct Case {
    std::string_view command;
    std::string clean, saved;
  };
  const std::string matrix(kMatrix);
  const std::string pod(kPod);
  const std::string nodes = "sn,gpu\na,4\nb,2\n";
  const std::string topology = read_as(std::string(kTopology) + " -o json", matrix);
  const std::vector<Case> cases = {
      {kTopology, matrix, replaced(matrix, "\t", ";")},
      {kTopology, matrix, replaced(replaced(matrix, "0-3,8-11", "\"0-3,8-11\""), "\t", ",")},
      {kTopology, matrix, '"' + replaced(replaced(matrix, "\t", "\"\t\""), "\n", "\"\n\"") + '"'},
      {kTopology, matrix, "```text\n" + matrix + "```\n"},
      {kTopology, matrix, replaced(replaced(matrix, "\t", "; "), "CPU Affinity", "CPU AFFINITY")},
      {kTopology, topology, "```json\n" + topology + "\n```\n"},
      {kCheck, "evictions: false\n", "```yaml\nevictions: false\n```\n"},
      {kTop, snapshot_of(""), replaced(snapshot_of(""), "10T12", "10 12")},
      {kNodes, nodes, "```csv\n" + nodes + "```\n"},
      {kNodes, nodes, "Our nodes\n\nSN;GPU\na;\"4\"\n;\nb;2,0\n"},
      {kNodes, nodes, "sep=\t\n Sn \tGpu\na\t4.0\nb\t2"},
      {kPlan, replaced(pod, "NAME", "\U0001F600"), replaced(pod, "NAME", R"(\ud83d\uDE00)")},
      {kPlan, "# YAML\n---\n" + replaced(pod, "NAME", "\U0001F600"),
       "# YAML\n---\n" + replaced(pod, "NAME", R"(\ud83d\ude00)")},
      {kPlan, replaced(pod, "NAME", "\U0001F600\\\\ud83d"),
       replaced(pod, "NAME", R"(\ud83d\ude00\\ud83d)")}};
  for (const auto& [command, clean, saved] : cases) {
    const std::string expected = read_as(command, clean);
    EXPECT_FALSE(mentions(expected, "refused: "));
    EXPECT_EQ(read_as(command, saved), expected) << saved;
  }
}

TEST(SavedFiles, AreElseRefusedWithTheCause) {
  const std::vector<std::tuple<std::string_view, std::string, std::string_view>> cases = {
      {kCheck, "queues:\n\t- name: a\n", "line 2: not valid YAML"},
      {kCheck, "{\"evictions\": true},\n", "a stray `,`"},
      {kTopology, "// node 1\n{\"gpus\": [], \"links\": []}",
       "not valid JSON: parse error at line 1"},
      {kJobs, "$ kubectl get pod -o json\n" + std::string(kPod), "not valid YAML"},
      {kPlan, replaced(std::string(kPod), "NAME", R"(\ud83d)"), "invalid unicode"},
      {kPlan, "```json\n" + std::string(kPod) + "\n```\n", "delete the lines of backticks"},
      {kPlan, "// my pod\n" + std::string(kPod), "a comment starts with #"},
      {kTop, "```json\n" + snapshot_of("") + "```\n", "it starts with \"```json\""},
      {kNodes, std::string("PK\x03\x04\x14\0", 6), "a workbook, an archive"},
      {kNodes, "sn gpu\na 4\n", "found no header, with commas, semicolons or tabs"},
      {kNodes, "sn;gpu;cpu_milli\na;4;64.000\n", "is ambiguous"}};
  for (const auto& [command, saved, cause] : cases) {
    EXPECT_TRUE(mentions(read_as(command, saved), cause));
  }
}

TEST(Check, ShowsEveryErrorOfAConfigMap) {
  const std::string said = read_as(kCheck, R"(kind: ConfigMap
metadata: {name: teams, labels: {weft.scheduler/config: ""}}
data:
  a.yaml: |
    evictons: true
    queues: [{name: "a b"}, {name: c, weight: -1}]
    restartHold: soon
  b.yaml: "["
)");
  for (const char* error :
       {"evictons: unknown key", "\"a b\" is not", "\"-1\" is negative",
        "\"soon\" is not a duration", "(at line 8 of input): line 1: not valid YAML"}) {
    EXPECT_TRUE(mentions(said, error));
  }
}

}  // namespace
}  // namespace weft
