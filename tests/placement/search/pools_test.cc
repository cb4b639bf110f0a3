// Packing in clusters of several pools, and gangs that each prefer one rack.
#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/busy_world.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

constexpr const char* kModelLabel = "nvidia.com/gpu.product";

TEST(Pools, LargeJobsOfOneDoNotScatterSmallJobsOfAnother) {
  struct Case {
    std::string name;
    MakePod large;
    int small_node_gpus = 4;
    bool is_tainted = false;
  };
  const std::vector<Case> cases = {
      {"it is too large for them", MakePod("large", 8).cpus(60)},
      {"it selects another model", MakePod("large", 4).cpus(30).select(kModelLabel, "H100")},
      {"it does not tolerate their taint", MakePod("large", 8).cpus(60), 8, true}};
  for (const Case& each : cases) {
    for (const bool has_runtimes : {false, true}) {
      SCOPED_TRACE(each.name);
      BusyWorld world;
      for (const char* name : {"h1", "h2"}) world.add(MakeNode(name, 8).model("H100"));
      for (const char* name : {"l1", "l2", "l3", "l4"}) {
        MakeNode node =
            MakeNode(name, each.small_node_gpus).model("L40S").cpus(each.small_node_gpus * 4LL);
        world.add(each.is_tainted ? node.taint("small") : node);
      }
      world.start(1, each.large);
      MakePod small = MakePod("small", 1).cpus(1).select(kModelLabel, "L40S").tolerate("small");
      if (has_runtimes) small.for_at_most(1h);
      std::set<std::string> nodes;
      for (int i = 0; i < 4; ++i) {
        small.ref.uid = small.ref.name = "small" + std::to_string(i);
        world.add(small);
        world.run();
        nodes.insert(world.pod(small.ref.uid).node);
      }
      EXPECT_EQ(nodes, std::set<std::string>{"l1"});
    }
  }
}

// Takes the tightest rack that holds the rest of the gang, or else all of the largest.
int count_racks_by_best_fit(std::vector<int>& free, int nodes) {
  int racks = 0;
  for (; nodes > 0; ++racks) {
    std::ranges::sort(free);
    int& rack = *std::ranges::lower_bound(free, std::min(nodes, free.back()));
    const int taken = std::min(nodes, rack);
    rack -= taken;
    nodes -= taken;
  }
  return racks;
}

// 200 nodes in racks of ten, of which a quarter are partly used.
struct PartlyUsedRacks {
  explicit PartlyUsedRacks(Random& random) {
    cluster.configure({.levels = {{"rack", "rack"}}});
    for (std::size_t i = 0; i < 200; ++i) {
      const NodeId id = cluster.upsert_node(
          MakeNode("n" + std::to_string(i), 8).label("rack", std::to_string(i / 10)));
      if (pick(random, 0, 3) > 0) {
        ++free[i / 10];
      } else {
        cluster.allocate({id, {.gpus = 1}, GpuSet{0}});
      }
    }
  }

  // Returns how many racks the gang got.
  int place(int nodes) {
    const Request request = MakePod("p", 8).request;
    const auto placement =
        planner.place({.members = std::vector<Ask>(static_cast<std::size_t>(nodes), {&request}),
                       .layout = {.preferred = {"rack"}}});
    std::set<std::size_t> racks;
    for (const Allocation& each : placement.value()) {
      --free[*racks.insert(static_cast<std::size_t>(each.node) / 10).first];
    }
    return static_cast<int>(racks.size());
  }

  Cluster cluster;
  Planner planner{cluster};
  std::vector<int> free = std::vector<int>(20);  // The empty nodes of each rack.
};

TEST(GangsThatPreferARack, AreNotSplitNeedlessly) {
  constexpr std::array kSizes = {2, 2, 2, 4, 4, 4, 8, 16};
  int racks = 0;
  int racks_by_best_fit = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Random random(seed);
    PartlyUsedRacks racked(random);
    std::vector<int> free_by_best_fit = racked.free;
    for (int gang = 0; gang < 31; ++gang) {
      const int nodes = kSizes.at(static_cast<std::size_t>(pick(random, 0, 7)));
      if (std::reduce(racked.free.begin(), racked.free.end()) < nodes) continue;
      std::vector<int> free = racked.free;
      const int least = count_racks_by_best_fit(free, nodes);
      ASSERT_EQ(racked.place(nodes), least) << "seed " << seed;
      racks += least;
      racks_by_best_fit += count_racks_by_best_fit(free_by_best_fit, nodes);
    }
  }
  EXPECT_LT(racks, racks_by_best_fit);
}

}  // namespace
}  // namespace weft
