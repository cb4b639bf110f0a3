#include "sim/added_nodes.h"

#include "base/text.h"
#include "demo/manifest.h"
#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

// For each added node, its name, its GPUs and its domains.
std::string list_added(const std::string& nodes, const std::vector<std::string>& additions) {
  Scenario scenario = Files{nodes}.read();
  const std::size_t given = scenario.nodes.size();
  for (const std::string& each : additions) add_nodes(AddedNodes::parse(each), scenario);
  std::vector<std::string> added;
  for (const NodeSpec& node : std::span(scenario.nodes).subspan(given)) {
    std::string& text = added.emplace_back(fmt::format("{} {}", node.name, node.allocatable.gpus));
    for (const Level& level : scenario.settings.levels) text += ' ' + node.labels.at(level.label);
    EXPECT_EQ(node.labels.at(std::string(kHostnameLabel)), node.name);
  }
  return join(added, ", ");
}

TEST(AddedNodes, CopyTheCommonNodeIntoNewDomains) {
  const std::string one_spine =
      "sn,gpu,model,spine,rack\nodd,4,NVIDIA-H100,s1,r1\na,8,NVIDIA-H100,s1,r2\n"
      "b,8,NVIDIA-H100,s1,r2\nl,2,L4,s2,r3\nm,1,L40S,s2,r4";
  EXPECT_EQ(list_added(one_spine, {"3xH100"}),
            "added-1 8 s1 added-1, added-2 8 s1 added-1, added-3 8 s1 added-2");
  EXPECT_EQ(list_added(one_spine, {"1 X l4", "1\u00D7H100"}),
            "added-1 2 s2 added-1, added2-1 8 s1 added2-1");
  EXPECT_EQ(list_added("sn,gpu,spine,rack\na,8,s1,r1\nb,8,s1,r2\nc,8,s2,r3", {"3xGPU"}),
            "added-1 8 added-1 added-1, added-2 8 added-1 added-2, added-3 8 added-2 added-3");
  EXPECT_EQ(list_added("sn,gpu,model,zone\nadded-1,8,A100,z\nb,4,A100-80GB,z", {"1xA100"}),
            "added2-1 8 z");
}

TEST(AddedNodes, WorkEvenIfTheOriginalDoesNot) {
  Scenario scenario = Files{Manifest::node("n1", 8)
                                .merge(R"({"spec":{"unschedulable":true},
                                           "status":{"allocatable":{"nvidia.com/gpu":"7"}}})")
                                .json(),
                            itp("a,0,1,8")}
                          .read();
  EXPECT_EQ(add_nodes({1, "gpu"}, scenario), R"(Added 1 node like "n1".)");
  EXPECT_EQ(list_placements(scenario, simulate(scenario, Policy::weft)).back().at(1), "added-1");
}

TEST(AddedNodes, AreRefusedWithTheCause) {
  const std::string nodes = "sn,gpu,model\na,8,H100-PCIe\nb,8,H100-SXM\nc,8,L40S";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"H100", "such as 8xH100"},
      {"8x", "such as 8xH100"},
      {"-1xL40S", "such as 8xH100"},
      {"0xL40S", "from 1 to 20000"},
      {"99999999999999999999xL40S", "from 1 to 20000"},
      {"20000xL40S", "the limit is 20000 nodes in all"},
      {"1xL4",
       R"(no node of the model "L4" to copy; the nodes have "H100-PCIe", "H100-SXM", "L40S")"},
      {"1xH100", R"(ambiguous, since the nodes have "H100-PCIe", "H100-SXM"; name one)"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(mentions(refusal_of([&] { list_added(nodes, {each.first}); }), each.second));
  }
}

}  // namespace
}  // namespace weft::sim
