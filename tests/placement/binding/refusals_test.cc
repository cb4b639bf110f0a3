// Pods that kube-scheduler's own filters refuse for a reason that weft does not model.

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Refusals : testing::Test, BusyWorld {
  // kube-scheduler refuses the pods named "stuck", and any pod for which a node has too few GPUs.
  Refusals() {
    feasible = [this](const PodSpec& each, const std::string& node) {
      std::int64_t gpus = each.request.resources.gpus;
      for (const auto& [uid, other] : pods()) {
        if (other.node == node && !other.finished) gpus += other.request.resources.gpus;
      }
      return gpus <= nodes().at(node).allocatable.gpus &&
             (is_cured || !each.ref.uid.starts_with("stuck"));
    };
    add_nodes(1, 8);
    run();
  }

  void add_thirty_of_different_sizes() {
    for (int i = 1; i <= 30; ++i) add(MakePod("stuck" + std::to_string(i), 8).cpus(i));
  }

  bool is_cured = false;
};

TEST_F(Refusals, BesideFreeCapacityDelayNoOne) {
  add_thirty_of_different_sizes();
  add(MakePod("sound", 8));
  run();
  EXPECT_EQ(pod("sound").node, "n1");
  EXPECT_TRUE(mentions(why("stuck30"), "for a reason other than resources"));
}

TEST_F(Refusals, OfOneMemberFreeTheCapacityOfItsGang) {
  add(MakePod("member", 4).in_gang("g", 2));
  add(MakePod("stuck", 4).in_gang("g", 2, 1));
  add(MakePod("sound", 8));
  run();
  EXPECT_EQ(pod("sound").node, "n1");
}

TEST_F(Refusals, FromAFullClusterCostOneShortHoldInAll) {
  start(1, MakePod("first", 8));
  add_thirty_of_different_sizes();
  add(MakePod("sound", 8));
  run();
  finish("first0");
  run(kShortHold + 1s);
  EXPECT_EQ(pod("sound").node, "n1");
}

TEST_F(Refusals, EvictAndReserveNothingUntilKubeSchedulerOffersThePod) {
  add(MakePod("stuck", 8).with_priority(9));
  run();
  start(7, MakePod("low", 1));
  run(1min);
  start(1, MakePod("later", 1));
  EXPECT_EQ(evicted(), "");
  EXPECT_EQ(count_bound("l"), 8);

  is_cured = true;
  add(MakeNode("n2", 8));
  run();
  EXPECT_EQ(pod("stuck").node, "n2");
}

TEST_F(Refusals, StandForAsLongAsTheCapacityIsFree) {
  add(MakePod("stuck", 8));
  run();
  for (int second = 0; second < 400; ++second) {
    run();
    ASSERT_EQ(scheduler().stats().free_gpus, 8) << second;
  }
}

TEST_F(Refusals, AreDoubtedAfterAWhileInAFullCluster) {
  add(MakePod("stuck", 8).with_priority(9));
  run();
  start(1, MakePod("low", 8));
  is_cured = true;
  pass(6min);
  EXPECT_EQ(pod("stuck").node, "n1");
}

TEST_F(Refusals, ForLackOfCapacityCostAPodNoPlace) {
  start(1, MakePod("first", 8));
  start(1, MakePod("older", 8));
  start(1, MakePod("younger", 8));
  kube_scheduler_runs = false;
  finish("first0");
  run(10s);
  kube_scheduler_runs = true;
  run();
  EXPECT_EQ(pod("older0").node, "n1");
}

// The verdict was reached while the cluster was full, and is shown only once it no longer is.
TEST_F(Refusals, ThatArriveLateCostAPodNoPlace) {
  start(1, MakePod("first", 8));
  kube_scheduler_runs = false;
  start(1, MakePod("older", 8));
  start(1, MakePod("younger", 8));
  finish("first0");
  edit("older0", [](PodSpec& each) { each.parked = Parked::in_tree; });
  run();
  kube_scheduler_runs = true;
  run();
  EXPECT_EQ(pod("older0").node, "n1");
}

}  // namespace
}  // namespace weft
