// Preemption across restarts of weft, and with writes that fail.
#include "tests/placement/actions/preemption_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST_F(Preempting, KeepsTheCapacityOfAShareAcrossARestart) {
  add(MakeNode("n1", 2).offers(kGpuPercent, 200));
  start(1, MakePod("low", 0).asks(kGpuPercent, 50));
  start(2, MakePod("g", 1).in_gang("g", 1).with_priority(9).polite());
  stops_in = [](auto&) { return 5s; };
  start(1, urgent(0).asks(kGpuPercent, 75));
  ASSERT_EQ(evicted(), "low0");
  restart(10s);
  run(5s);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, OutlastsAMemberWhoseLastBindingIsLongInDoubt) {
  add_nodes(2, 2);
  start(2, MakePod("low", 2));
  kube_scheduler_runs = false;
  start(2, urgent(2).in_gang("urgent", 2));
  run(3s);
  ASSERT_NE(pod("urgent1").nominated_node, "");
  add(MakePod("next", 2));
  fate = [](auto& write) { return write.pod.uid == "urgent1" ? Fate::lost : Fate::served; };
  kube_scheduler_runs = true;
  restart();
  run(4s);
  fate = [](auto&) { return Fate::served; };
  run(20s);
  EXPECT_EQ(count_bound("urgent"), 2);
  EXPECT_EQ(evicted(), "low0 low1");
}

TEST_F(Preempting, KeepsOnlyTheCapacityThatItNeedsAndKeepsItAcrossARestart) {
  stops_in = [](const PodSpec& pod) { return pod.ref.name == "v0" ? 1s : 20s; };
  add_nodes(2, 5);
  start(2, MakePod("v", 3));
  start(2, urgent(3).in_gang("g", 2));
  run(2s);
  EXPECT_EQ(marked_nodes(), (std::set<std::string>{"n1", "n2"}));
  restart();
  start(1, MakePod("thief", 3).with_priority(99).for_at_most(1s));
  EXPECT_EQ(where("thief0"), "Reserved");
  remove("thief0");
  start(2, MakePod("beside", 2));
  EXPECT_EQ(count_bound("beside"), 2);
  run(20s);
  EXPECT_EQ(count_bound("urgent"), 2);
  EXPECT_EQ(evicted(), "v0 v1");
  EXPECT_TRUE(marked_nodes().empty());
}

TEST_F(Preempting, ARestartLeavesNoGangPartlyEvicted) {
  add_nodes(4, 1);
  start(4, MakePod("v", 1).in_gang("v", 4).controlled());
  add(urgent(1));
  while (evicted().empty()) run(50ms);
  restart();
  run(2s);
  EXPECT_EQ(count_bound("v"), 0);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, EvictsNothingBeforeItsRecordIsStored) {
  fate = [](const PodWrite& write) {
    return std::holds_alternative<PodWrite::RecordPreemption>(write.action) ? Fate::refused
                                                                            : Fate::served;
  };
  add_nodes(1, 4);
  start(1, MakePod("victim", 4));
  start(1, urgent(4));
  pass(10min);
  EXPECT_EQ(evicted(), "");
}

TEST_F(Preempting, IsNotDeniedABudgetByAnEvictionThatKeepsBeingRefused) {
  add_nodes(2, 4);
  add(budget(1));
  start(1, MakePod("overdue", 4).label("guarded").non_preemptible().for_at_most(1min));
  start(1, MakePod("v", 4).label("guarded"));
  fate = [](const PodWrite& write) {
    return write.pod.uid == "overdue0" ? Fate::refused : Fate::served;
  };
  pass(90s);
  EXPECT_TRUE(mentions(why("overdue0"), "(RuntimeExceeded) was refused"));
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "v0");
}

TEST_F(Preempting, StopsAtARefusalAndEvictsNoOtherPodUntilThatOneGoes) {
  int refused = 0;
  fate = [&](const PodWrite& write) {
    const bool is_refused =
        std::holds_alternative<PodWrite::Evict>(write.action) && write.pod.uid == "v1";
    refused += is_refused ? 1 : 0;
    return is_refused ? Fate::refused : Fate::served;
  };
  add_nodes(1, 4);
  start(4, MakePod("v", 1));
  start(1, urgent(4));
  pass(1h);
  EXPECT_LT(refused, 20);
  EXPECT_EQ(evicted(), "v0");
  EXPECT_FALSE(pod("urgent0").preemption_record);
  fate = [](auto&) { return Fate::served; };
  pass(6min);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, IsNotGivenUpWhileAMembersBindingIsInDoubt) {
  add_nodes(1, 8);
  stops_in = [](auto&) { return 5s; };
  start(1, MakePod("victim", 8));
  start(2, MakePod("g", 4).in_gang("g", 2).with_priority(1));
  ASSERT_EQ(evicted(), "victim0");
  edit("g1", [](PodSpec& each) { each.nominated_node = "n1"; });
  fate = [](const PodWrite& write) { return write.pod.uid == "g1" ? Fate::lost : Fate::served; };
  restart();
  pass(3min);
  EXPECT_TRUE(pod("g0").preemption_record.has_value());
  fate = [](const PodWrite&) { return Fate::served; };
  pass(1min);
  EXPECT_EQ(count_bound("g"), 2);
}

TEST_F(Preempting, IsNotGivenUpWhileAnInheritedBindingBlocksItsNode) {
  add_nodes(1, 4);
  start(1, MakePod("victim", 3));
  fate = [](const PodWrite& write) {
    return write.pod.uid == "urgent0" ? Fate::served : Fate::straggles;
  };
  kube_scheduler_runs = false;
  start(1, urgent(3));
  run(2s);
  ASSERT_TRUE(pod("urgent0").preemption_record.has_value());
  start(1, MakePod("other", 1).non_preemptible());
  edit("other0", [](PodSpec& each) { each.nominated_node = "n1"; });
  restart();
  run(3s);
  EXPECT_TRUE(pod("urgent0").preemption_record.has_value());

  land_stragglers();
  fate = [](const PodWrite&) { return Fate::served; };
  kube_scheduler_runs = true;
  pass(1min);
  EXPECT_EQ(evicted(), "victim0");
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, IsNotGivenUpForAVictimThatSucceedsWhileItsEvictionIsUnanswered) {
  add_nodes(1, 4);
  stops_in = [](auto&) { return 5s; };
  start(1, MakePod("first", 2).in_gang("g", 1));
  start(1, MakePod("second", 2).with_priority(1));
  fate = [](const PodWrite& write) {
    return write.pod.uid == "first0" ? Fate::lost : Fate::served;
  };
  sent = [this](const PodWrite& write) {
    if (write.pod.uid != "first0") return;
    write_flows = [] { return false; };
    finish("first0");
  };
  start(1, urgent(4));
  run();
  write_flows = [] { return true; };
  run(500ms);
  EXPECT_TRUE(pod("urgent0").preemption_record.has_value());
  run(6s);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, EvictsTheRestOfAGangIfItEndsWhileAnEvictionIsSentAgain) {
  add_nodes(1, 2);
  start(2, MakePod("v", 1).in_gang("v", 2));
  int evictions = 0;
  sent = [&](const PodWrite& write) {
    if (!std::holds_alternative<PodWrite::Evict>(write.action) || ++evictions != 2) return;
    write_flows = [] { return false; };
    remove("urgent0");
  };
  fate = [&](const PodWrite&) { return evictions == 1 ? Fate::lost : Fate::served; };
  start(1, urgent(2));
  run(3s);
  write_flows = [] { return true; };
  run(3s);
  EXPECT_EQ(count_bound("v"), 0);
}

TEST_F(Preempting, OutlastsAnOutageThatDelaysAnEvictionThatItCountsOn) {
  add_nodes(1, 4);
  start(1, MakePod("overdue", 2).with_priority(9).for_at_most(5s));
  start(1, MakePod("victim", 2));
  fate = [](auto& write) { return write.pod.uid == "overdue0" ? Fate::lost : Fate::served; };
  run(5s);
  start(1, urgent(4));
  pass(3min);
  ASSERT_EQ(evicted(), "victim0");
  EXPECT_TRUE(pod("urgent0").preemption_record.has_value());
  fate = [](auto&) { return Fate::served; };
  pass(2min);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, KeepsTwoSharesOfOneGpuAcrossARestart) {
  configure(with_queues({MakeQueue("default").limited(2)}));
  add(MakeNode("n1", 2).offers(kGpuPercent, 200));
  start(1, MakePod("other", 1).with_priority(1));
  stops_in = [](auto&) { return 28s; };
  start(1, MakePod("low", 1));
  start(2, urgent(0).asks(kGpuPercent, 25));
  run(2s);
  ASSERT_TRUE(pod("urgent1").preemption_record.has_value());
  restart();
  run(20s);
  EXPECT_TRUE(pod("urgent0").preemption_record.has_value());
  run(10s);
  EXPECT_EQ(count_bound("urgent"), 2);
  EXPECT_EQ(evicted(), "low0");
}

}  // namespace
}  // namespace weft
