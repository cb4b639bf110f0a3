// What the commands show an operator of an untidy cluster.
#include "base/json_writer.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

std::string racked_node(int rack, std::string_view taints = "") {
  return fmt::format(
      R"({{"metadata":{{"name":"n{0}","labels":{{"example.com/rack":"r{0}","pool":"gpu",
"nvidia.com/gpu.product":"NVIDIA-H100"}}}},"spec":{{"taints":[{1}]}},
"status":{{"allocatable":{{"nvidia.com/gpu":"4","pods":"110"}}}}}})",
      rack, taints);
}

std::string settings_map(std::string_view name, std::string_view yaml) {
  return to_text({{"kind", "ConfigMap"},
                  {"metadata", {{"name", name}, {"labels", {{"weft.scheduler/config", ""}}}}},
                  {"data", {{"k", yaml}}}});
}

class Operating : public testing::Test {
 protected:
  Operating() {
    const std::string ledger =
        to_text({{"metadata", {{"name", "weft-usage-2026-03-10-0"}}},
                 {"data", {{"usage.json", R"({"version":1,"asOf":"2026-03-10T12:00:00Z","rows":[
{"queue":"team","guaranteedGpuHours":1,"bypassingGpuHours":7.5}]})"}}}});
    weft_.write(
        "cluster.json",
        snapshot_of(fmt::format("{},{},{}", racked_node(1), racked_node(10),
                                racked_node(2, R"({"key":"repair","effect":"NoSchedule"})")),
                    R"({"metadata":{"name":"sneak","namespace":"team","uid":"1"},"spec":{
"nodeName":"n10","containers":[{"resources":{"limits":{"nvidia.com/gpu":"2"}}}]}})",
                    ledger + ',' +
                        settings_map("platform",
                                     "levels: [{name: rack, label: example.com/rack}]\n"
                                     "queues: [{name: team, namespaces: [team]}]")));
  }

  CommandResult ask(const std::string& command) const {
    return weft_.run(command + " --snapshot cluster.json");
  }
  CommandResult check(std::string_view input) const {
    weft_.write("input", input);
    return ask("check input");
  }

 private:
  Program weft_;
};

TEST_F(Operating, TopSortsRacksByNumberAndMarksTaintsAndBypassingPods) {
  EXPECT_TRUE(mentions(
      ask("top").output,
      R"(Cluster: 2 of 12 GPUs allocated (17%), 6 free, 4 stranded (4 by taints), 2 bypassing weft
rack r1: 0 of 4 GPUs allocated (0%), 4 free
  n1  ....
rack r2: 0 of 4 GPUs allocated (0%), 0 free, 4 stranded (4 by taints)
  n2  .... T
rack r10: 2 of 4 GPUs allocated (50%), 2 free, 2 bypassing weft
  n10 ..!!
)"));
}

TEST_F(Operating, QueuesAndUsageShowBypassingPods) {
  const std::string queues = ask("queues").output;
  EXPECT_TRUE(mentions(queues, "BYPASSING\n"));
  EXPECT_TRUE(mentions(queues, "team/sneak"));
  EXPECT_EQ(ask("usage -o csv").output,
            "queue,gpu-hours,guaranteed,borrowed,cost,kwh,bypassing\n"
            "team,1.000000,1.000000,0.000000,0.000000,0.000000,7.500000\n");
}

TEST_F(Operating, CheckComparesSettingsWithTheNodes) {
  const std::map<std::string, std::string> cases = {
      {"levels: [{label: example.com/rak}]",
       R"(input: levels: no node has the label "example.com/rak")"},
      {"nodeSelector: {pool: gpus}",
       R"(no node has "pool=gpus", so weft uses no node. Did you mean "gpu"?)"},
      {"profiles: [{nodeSelector: {pol: gpu}, topology: "
       "'{\"version\":1,\"gpus\":[{\"index\":0}],\"links\":[[\"X\"]]}'}]",
       R"(so that profile has no effect. Did you mean "pool"?)"},
      {"recut: [{nodeSelector: {pool: mig}}]", R"(recut: no node has "pool=mig")"},
      {"models: [{match: H100}, {match: A100}]",
       R"(models: no node's product label has the word "A100")"},
      {"queues: [{name: a, limit: {gpu/B200: 1}}]", "gpu/B200: no node's product label"},
      {"settings: {queues: [{name: a, guaranteed: {gpu: 13}}]}",
       "guaranteed 13 GPUs and the healthy nodes have 12 GPUs"},
      {"power: [{level: node, domain: n3, watts: 1}]\nmodels: [{match: H100, watts: 1}]",
       R"(there is no node "n3")"},
      {"windows: [{name: w, nodeSelector: {pool: cpu}, from: 2027-01-01, until: 2027-01-02}]",
       "it matches no node"},
      {settings_map("network", "levels: [{label: pool}]"),
       R"(levels: this has no effect, because it is replaced in ConfigMap platform)"},
      {settings_map("platform", "levels: [{label: rack}]"), "ConfigMap platform: levels: no node"}};
  for (const auto& [input, warning] : cases) {
    const CommandResult result = check(input);
    EXPECT_EQ(result.status, 0) << input;
    EXPECT_TRUE(mentions(result.errors, warning));
    EXPECT_EQ(std::ranges::count(result.errors, '\n'), 1) << result.errors;
  }
}

TEST_F(Operating, CheckAddsAConfigMapToThoseInForce) {
  const CommandResult child = check(settings_map("mine", "queues: [{name: a, parent: team}]"));
  EXPECT_EQ(child.errors + child.output,
            "The settings are valid, with 2 queues.\nThey were checked against 3 nodes, together "
            "with the cluster's ConfigMaps platform.\n");
  EXPECT_EQ(check(settings_map("mine", "queues: [{name: team}]")).status, 1);
  EXPECT_EQ(check(settings_map("platform", "queues: [{name: team}]")).status, 0);
  EXPECT_EQ(check("queues: [{name: team}]").status, 0);
}

}  // namespace
}  // namespace weft
