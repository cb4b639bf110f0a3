// Pods with the scheduling gate weft.scheduler/admission, and holds that kube-scheduler is slow to
// reach.
#include <fmt/core.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Beside an autoscaler a gate also goes when more nodes would help: see scale_up_test.cc.
struct AdmissionGate : testing::Test, BusyWorld {
  AdmissionGate() { configure({.autoscaler = {.is_enabled = false}}); }
};

TEST_F(AdmissionGate, StaysWhileThePodWaitsAndGoesAfterItsNomination) {
  add_nodes(1, 1);
  start(1, MakePod("first", 1));
  add(MakePod("a", 1).behind_the_gate());
  run();
  EXPECT_EQ(where("a"), "NoRoom");
  EXPECT_TRUE(pod("a").awaits_admission);

  sent = [this](const PodWrite& write) {
    if (std::holds_alternative<PodWrite::Ungate>(write.action)) {
      EXPECT_EQ(pod("a").nominated_node, "n1");
    }
  };
  finish("first0");
  run();
  EXPECT_EQ(where("a"), "n1:0");
}

TEST_F(AdmissionGate, OfAGangGoesForAllMembersOrNone) {
  add_nodes(1, 4);
  start(1, MakePod("first", 1));
  start(4, MakePod("g", 1).in_gang("g", 4).behind_the_gate());
  for (const char* member : {"g0", "g1", "g2", "g3"}) EXPECT_TRUE(pod(member).awaits_admission);
  finish("first0");
  run();
  EXPECT_EQ(count_bound("g"), 4);
}

TEST_F(AdmissionGate, IsLeftWhileThePodHasAnotherGate) {
  add_nodes(1, 1);
  MakePod both = MakePod("a", 1).behind_the_gate();
  both.gated = true;
  add(both);
  run();
  EXPECT_TRUE(pod("a").awaits_admission);
  edit("a", [](PodSpec& each) { each.gated = false; });
  run();
  EXPECT_EQ(where("a"), "n1:0");
}

TEST_F(AdmissionGate, DoesNotKeepAPodFromPreempting) {
  add_nodes(1, 1);
  start(1, MakePod("low", 1));
  add(MakePod("urgent", 1).with_priority(9).behind_the_gate());
  run();
  EXPECT_EQ(where("urgent"), "n1:0");
}

TEST_F(AdmissionGate, IsRemovedAfterFailedWritesAndARestart) {
  add_nodes(1, 1);
  fate = [](const PodWrite& write) {
    return std::holds_alternative<PodWrite::Ungate>(write.action) ? Fate::lost : Fate::served;
  };
  add(MakePod("a", 1).behind_the_gate());
  run(5s);
  EXPECT_LT(writes(), 10);
  restart();
  fate = [](const PodWrite&) { return Fate::served; };
  run(10s);
  EXPECT_EQ(where("a"), "n1:0");
}

// kube-scheduler reaches one pod in each `period`.
struct SlowKubeScheduler : testing::Test, BusyWorld {
  void reach_in_turn(int pods, Duration period) {
    for (int i = 0; i < pods; ++i) {
      kube_scheduler().reach(fmt::format("p{}", i), scheduler(), its_time());
      run(period);
    }
    run();
  }
  void SetUp() override { kube_scheduler_runs = false; }
};

TEST_F(SlowKubeScheduler, LosesNoHoldOfABurst) {
  add_nodes(25, 8);
  start(200, MakePod("p", 1));
  reach_in_turn(200, 400ms);
  EXPECT_EQ(count_bound("p"), 200);
  EXPECT_TRUE(events().empty());
}

TEST_F(SlowKubeScheduler, StartsALargeGangThatTakesLongerThanAHoldToArrive) {
  add_nodes(50, 8);
  start(400, MakePod("p", 1).in_gang("g", 400));
  reach_in_turn(400, 150ms);
  EXPECT_EQ(count_bound("p"), 400);
}

TEST_F(SlowKubeScheduler, DoesNotKeepAGangAtTheGateOnceMembersStopArriving) {
  add_nodes(50, 8);
  start(400, MakePod("p", 1).in_gang("g", 400));
  reach_in_turn(10, 50ms);
  run(kHold);
  EXPECT_EQ(scheduler().stats().pods_at_gate, 0);
}

}  // namespace
}  // namespace weft
