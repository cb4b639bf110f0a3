// Special characters in a name stay plain text in the terminal, in the report and in a spreadsheet.
#include <array>

#include "base/json.h"
#include "base/json_writer.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr std::string_view kName =
    "=cmd|'x';@b\"<script>%s%n{}../\x1b]0;t\x07\x1b[2J\x7F\u009B\xE2\x80\xAE\xE2\x80\xAC\nweft: "
    "forged";
constexpr auto kObeyed = std::to_array<std::string_view>(
    {"\x1b", "\x07", "\x7F", "\u009B", "\xE2\x80\xAC", "\xFF", "\nweft: forged"});

// Replaces each $ with the name, escaped for a JSON or YAML string.
std::string naming(const std::string& text) {
  const std::string quoted = JsonValue(kName).dump(-1, ' ', /*ensure_ascii=*/true);
  return replaced(text, "$", quoted.substr(1, quoted.size() - 2));
}

// The same, escaped again for use as a string within another such document.
std::string nested(const std::string& text) { return to_text(naming(text)); }

std::string hostile_snapshot() {
  const auto pod = [](std::string_view name, std::string_view node) {
    return naming(fmt::format(
        R"({{"metadata":{{"name":"{0}","uid":"{0}","namespace":"ns","annotations":{{"weft.scheduler/gang":"{0}",
        "weft.scheduler/gang-size":"1"}},"ownerReferences":[{{"kind":"K","name":"k","controller":true}}]}},
        "spec":{{"schedulerName":"weft","nodeName":"{1}","containers":[{{"resources":{{"limits":{{"nvidia.com/gpu":"8"}}}}}}]}}}})",
        name, node));
  };
  const std::string settings =
      R"({"metadata":{"name":"s","labels":{"weft.scheduler/config":""}},"data":{"a":)" +
      nested(
          R"({"levels":[{"name":"$","label":"rack"}],"queues":[{"name":"q","limit":{"gpu":99}}]})") +
      "}},";
  const std::string refused = naming(
      R"({"metadata":{"name":"t$","labels":{"weft.scheduler/config":""}},"data":{"$":"["}},)");
  const std::string ledger =
      R"({"metadata":{"name":"weft-usage-2026-03-09-0"},"data":{"usage.json":)" +
      nested(
          R"({"version":1,"asOf":"2026-03-10T00:00:00Z","rows":[{"queue":"$","namespace":"$","costCenter":"$","model":"$","borrowedGpuHours":1}]})") +
      "}}";
  return snapshot_of(naming(R"({"metadata":{"name":"$","labels":{"rack":"$"}},
                               "status":{"allocatable":{"nvidia.com/gpu":"8","pods":"9"}}})"),
                     pod("a$", "$") + ',' + pod("b$", ""), settings + refused + ledger);
}

class HostileNames : public testing::Test {
 protected:
  HostileNames() {
    const std::string cell = '"' + replaced(std::string(kName), "\"", "\"\"") + "\xFF\"";
    weft.write("cluster.json", hostile_snapshot());
    weft.write("nodes.csv", fmt::format("sn,gpu,{0}\n{0},8,{0}\n", cell));
    weft.write("jobs.csv", fmt::format("{0}{1},0,1,8\n{1},0,1,99\n", kJobsHeader, cell));
    weft.write(
        "topology.json",
        naming(
            R"({"gpus":[{"index":0,"model":"$","uuid":"$","healthy":false,"fault":"$"}],"links":[["X"]]})"));
    weft.write("pod.json",
               naming(R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"$","namespace":"$"},
        "spec":{"nodeSelector":{"$":"$"},"containers":[{"resources":{"limits":{"$":1}}}]}})"));
    weft.write("settings.json", naming(R"({"$":1,"queues":[{"name":"$"}]})"));
    weft.write("name", std::string(kName) + "\xFF");
  }

  Program weft;
};

TEST_F(HostileNames, AreSpelledOutInTheTerminal) {
  const std::string asking = " --snapshot cluster.json";
  const std::string name = R"sh("$(cat name)")sh";
  for (const std::string& command :
       {"explain k/k -n ns" + asking, "plan -f pod.json" + asking, "top" + asking,
        "queues" + asking, "usage --by queue,namespace,cost-center,model" + asking,
        "explain " + name + asking, "topology " + name, "topology a " + name, "check " + name,
        std::string("topology topology.json"), std::string("check settings.json"),
        std::string("simulate --nodes nodes.csv --jobs jobs.csv"),
        std::string("simulate --nodes cluster.json --jobs pod.json")}) {
    for (const std::string format : {"text", "json"}) {
      SCOPED_TRACE(command + " -o " + format);
      const CommandResult result = weft.run(command + " -o " + format);
      const std::string shown = result.output + result.errors;
      EXPECT_LE(result.status, 2);
      // `queues` has only names that the settings allow, and warns of the ConfigMap.
      EXPECT_TRUE(mentions(
          command.starts_with("queues") || result.output.empty() ? result.errors : result.output,
          "%s%n{}../"));
      for (const std::string_view obeyed : kObeyed) EXPECT_FALSE(mentions(shown, obeyed)) << shown;
    }
  }
}

TEST_F(HostileNames, SurviveInJson) {
  const JsonDocument topology(weft.run("topology -o json topology.json").output);
  EXPECT_EQ(topology.root()["gpus"].items().at(0)["model"].text(), kName);
  const JsonDocument map(weft.run("top -o json --snapshot cluster.json").output);
  EXPECT_EQ(map.root()["nodes"].items().at(0)["name"].text(), kName);
}

TEST_F(HostileNames, AreNoMarkupInTheReport) {
  const std::string html = weft.run("simulate --nodes nodes.csv --jobs jobs.csv --report -").output;
  EXPECT_TRUE(mentions(html, "&#34;&#60;script&#62;"));
  EXPECT_FALSE(mentions(html, "<script"));
  for (const std::string_view obeyed : kObeyed) EXPECT_FALSE(mentions(html, obeyed));
}

TEST_F(HostileNames, AreNoFormulasInCsv) {
  for (const char* command :
       {"simulate --nodes nodes.csv --jobs jobs.csv --placements -",
        "usage -o csv --by queue,namespace,cost-center,model --snapshot cluster.json"}) {
    const std::string csv = weft.run(command).output;
    EXPECT_TRUE(mentions(csv, "\n\"'=cmd|'x';'@b\"\"<script>"));
    for (const char* formula : {"\"=cmd", ",=cmd", ";@"}) EXPECT_FALSE(mentions(csv, formula));
    for (const std::string_view obeyed : kObeyed) EXPECT_FALSE(mentions(csv, obeyed));
  }
}

}  // namespace
}  // namespace weft
