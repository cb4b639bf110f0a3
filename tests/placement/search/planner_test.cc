#include "placement/search/planner.h"

#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

namespace weft {
namespace {

Topology crossed_pairs() { return nvlink_islands(8, {{0, 2}, {1, 3}, {4, 5}, {6, 7}}); }
Topology all_joined() { return nvlink_islands(8, {GpuSet::first(8)}); }

Topology discovered(Topology topology) {
  topology.mode = AgentMode::discover;
  return topology;
}

struct Case {
  std::string name;
  std::vector<NodeSpec> nodes;
  std::vector<std::pair<PodSpec, std::string>> arrivals;  // One by one, each with where it ends up.
};

std::vector<Case> device_cases() {
  return {
      {"pairs that are not neighbours",
       {MakeNode("n1", 8).wired(crossed_pairs())},
       {{MakePod("a", 2), "n1:0,2"},
        {MakePod("b", 2), "n1:1,3"},
        {MakePod("c", 2), "n1:4,5"},
        {MakePod("d", 2), "n1:6,7"}}},
      {"singles leave pairs whole",
       {MakeNode("n1", 8).wired(crossed_pairs())},
       {{MakePod("a", 1), "n1:0"},
        {MakePod("b", 1), "n1:2"},
        {MakePod("c", 1), "n1:1"},
        {MakePod("d", 1), "n1:3"},
        {MakePod("e", 2), "n1:4,5"},
        {MakePod("f", 2), "n1:6,7"}}},
      {"locality is required or best effort",
       {MakeNode("n1", 8).wired(crossed_pairs())},
       {{MakePod("a", 4).needs({.nvlink = true}), "Topology"}, {MakePod("b", 4), "n1:0,1,2,3"}}},
      {"unknown wiring meets no requirement",
       {MakeNode("n1", 8)},
       {{MakePod("a", 2).needs({.numa = true}), "Topology"},
        {MakePod("b", 1).needs({.nvlink = true, .numa = true}), "n1:0"}}},
      {"the stock plugin must be unable to miss",
       {MakeNode("n1", 8).wired(discovered(crossed_pairs())),
        MakeNode("n2", 8).wired(discovered(all_joined()))},
       {{MakePod("a", 8).needs({.nvlink = true}), "n2:0,1,2,3,4,5,6,7"},
        {MakePod("b", 2).needs({.nvlink = true}), "Topology"}}},
      {"GPUs that another scheduler's pod may have cannot be counted on",
       {MakeNode("n1", 8).wired(crossed_pairs())},
       {{MakePod("a", 6).foreign().on("n1"), "n1:"},
        {MakePod("b", 2).needs({.nvlink = true}), "Topology"}}},
      {"waiting cannot change the wiring",
       {MakeNode("n1", 2)},
       {{MakePod("a", 2), "n1:0,1"}, {MakePod("b", 2).needs({.nvlink = true}), "Topology"}}},
      {"a topology of another size is not believed",
       {MakeNode("n1", 4).wired(crossed_pairs())},
       {{MakePod("a", 2), "n1:0,1"}}},
  };
}

std::vector<Case> node_cases() {
  return {
      {"small pods pack, and leave a node whole",
       {MakeNode("n1", 8), MakeNode("n2", 8)},
       {{MakePod("a", 2), "n1:0,1"},
        {MakePod("b", 2), "n1:2,3"},
        {MakePod("c", 2), "n1:4,5"},
        {MakePod("d", 1), "n1:6"},
        {MakePod("e", 8), "n2:0,1,2,3,4,5,6,7"}}},
      {"a whole pair beats a fuller node",
       {MakeNode("n1", 8).wired(crossed_pairs()), MakeNode("n2", 8).wired(crossed_pairs())},
       {{MakePod("a", 6).on("n1", {0, 1, 2, 3, 4, 6}), "n1:0,1,2,3,4,6"},
        {MakePod("b", 2), "n2:0,2"}}},
      {"a pod without GPUs strands none",
       {MakeNode("gpu", 8), MakeNode("plain", 0)},
       {{MakePod("a", 0).cpus(60), "plain:"}}},
      {"a hungry pod goes where its CPUs strand nothing",
       {MakeNode("n1", 8).cpus(48), MakeNode("n2", 8).cpus(128)},
       {{MakePod("a", 1).cpus(8).on("n1", {0}), "n1:0"},
        {MakePod("b", 1).cpus(8).on("n2", {0}), "n2:0"},
        {MakePod("c", 1).cpus(40), "n2:1"}}},
      {"other schedulers' pods take capacity",
       {MakeNode("n1", 8)},
       {{MakePod("a", 6).cpus(60).foreign().on("n1"), "n1:"},
        {MakePod("b", 1).cpus(4), "n1:0"},
        {MakePod("c", 2), "NoRoom"},
        {MakePod("d", 1).cpus(1), "NoRoom"}}},
      {"selectors, taints and preferences",
       {MakeNode("n1", 1).taint("soft", "PreferNoSchedule"),
        MakeNode("n2", 1).label("zone", "b").taint("mine"), MakeNode("n3", 1),
        MakeNode("n4", 1).label("cached", "yes")},
       {{MakePod("a", 1).select("zone", "b"), "NoRoom"},
        {MakePod("b", 1).select("zone", "b").tolerate("mine"), "n2:0"},
        {MakePod("c", 1).prefer("cached", 5), "n4:0"},
        {MakePod("d", 1), "n3:0"},
        {MakePod("e", 1), "n1:0"},
        {MakePod("f", 1).select("zone", "z"), "NeverFits"}}},
      {"a node that is about to empty is left to do so",
       {MakeNode("n1", 8), MakeNode("n2", 8)},
       {{MakePod("a", 5).for_at_most(1h), "n1:0,1,2,3,4"},
        {MakePod("b", 5).for_at_most(9h), "n2:0,1,2,3,4"},
        {MakePod("c", 1), "n2:5"}}},
      {"host ports",
       {MakeNode("n1", 8)},
       {{MakePod("a", 1).port(80), "n1:0"},
        {MakePod("b", 1).port(80), "NoRoom"},
        {MakePod("c", 1).port(81), "n1:1"}}},
      {"too large for any node",
       {MakeNode("n1", 8), MakeNode("n2", 8)},
       {{MakePod("a", 9), "NeverFits"}, {MakePod("b", 1).cpus(65), "NeverFits"}}},
  };
}

void run_cases(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    World world;
    for (const NodeSpec& node : each.nodes) world.add(node);
    for (const auto& [pod, expected] : each.arrivals) {
      world.add(pod);
      world.run();
      EXPECT_EQ(world.where(pod.ref.uid), expected) << each.name << ": pod " << pod.ref.uid;
    }
  }
}

TEST(Planner, ChoosesDevices) { run_cases(device_cases()); }
TEST(Planner, ChoosesNodes) { run_cases(node_cases()); }

TEST(Planner, LabelsEveryNumber) {
  World world;
  for (const std::string name : {"n1", "n2", "n3", "n4"}) {
    world.add(MakeNode(name, 2));
    world.add(MakePod("on-" + name, 2).on(name, {0, 1}));
  }
  world.add(MakePod("late", 1));
  world.run();
  EXPECT_TRUE(
      mentions(world.why("late"),
               "Asks for 1 GPU; 0 GPUs free. 4 nodes checked: 4 nodes with too few free GPUs."));
}

TEST(Planner, PlacesAGangWholeOrLeavesNoTrace) {
  Cluster cluster;
  const NodeId node = cluster.upsert_node(MakeNode("n1", 8));
  const Request request = MakePod("p", 3).cpus(1).port(80).request;
  const Request portless = MakePod("p", 3).request;
  Planner planner(cluster);
  const Stamp last_gain = cluster.last_gain();

  EXPECT_FALSE(planner.place({std::vector<Ask>{{&request}, {&portless}, {&portless}}}));
  EXPECT_TRUE(cluster[node].usage.empty() && cluster[node].usage.gpus().empty() &&
              cluster[node].usage.ports().empty());
  EXPECT_EQ(cluster[node].usage.resources(), Resources());
  EXPECT_EQ(cluster.last_gain(), last_gain)
      << "a failed trial must not make the waiting pods try again";

  EXPECT_TRUE(planner.place({std::vector<Ask>{{&request}, {&portless}}}));
  EXPECT_EQ(cluster[node].free_gpus(), (GpuSet{6, 7}));
}

TEST(Planner, ScoresByItsOwnCost) {
  Cluster cluster;
  const std::vector<std::optional<NodeId>> nodes = {
      cluster.upsert_node(MakeNode("small", 1)), cluster.upsert_node(MakeNode("plain", 8)),
      cluster.upsert_node(MakeNode("joined", 8).wired(all_joined())), std::nullopt};
  EXPECT_EQ(Planner(cluster).score(MakePod("p", 2).request, nodes), (std::vector{0, 1, 10, 0}));
}

TEST(Planner, ItsRankingEqualsAFullScan) {
  Random random(3);
  const std::vector topologies = {crossed_pairs(), all_joined(), random_topology(random, 8)};
  const auto some = [&](const auto& items) {
    return static_cast<std::size_t>(pick(random, 0, static_cast<int>(items.size()) - 1));
  };
  Cluster cluster;
  Planner planner(cluster);
  for (int i = 0; i < 1100; ++i) {
    cluster.upsert_node(MakeNode(std::to_string(i), pick(random, 0, 20) == 0 ? 8 : 0));
  }
  std::vector<Allocation> allocations;
  for (int step = 0; step < 6000; ++step) {
    const std::string name = std::to_string(pick(random, 0, 1299));
    const int action = pick(random, 0, 19);
    if (action < 2) {
      cluster.upsert_node(MakeNode(name, 8)
                              .wired(topologies[some(topologies)])
                              .label("zone", std::to_string(pick(random, 0, 1))));
    } else if (const auto id = cluster.find(name); id && action == 2) {
      cluster.remove_node(*id);
    } else if (action < 9 && !allocations.empty()) {
      std::swap(allocations[some(allocations)], allocations.back());
      cluster.release(allocations.back());
      allocations.pop_back();
    } else {
      MakePod pod = MakePod("p", 1 << pick(random, 0, 3)).cpus(pick(random, 0, 2) * 12LL);
      if (action == 19) pod.select("zone", "1");
      planner.observe(pod.request);
      std::vector<NodeId> all;
      for (const Node& node : cluster.nodes()) all.push_back(cluster.id_of(node));
      const auto scanned =
          planner.place({std::vector<Ask>{{.request = &pod.request, .only = all}}});
      if (scanned) cluster.release(scanned->front());
      const auto ranked = planner.place({std::vector<Ask>{{&pod.request}}});
      ASSERT_EQ(ranked, scanned) << "step " << step;
      if (ranked) allocations.push_back(ranked->front());
    }
  }
  EXPECT_GT(allocations.size(), 100U);
}

}  // namespace
}  // namespace weft
