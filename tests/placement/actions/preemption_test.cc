#include "placement/explain/cluster_stats.h"
#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Preempting : testing::Test, BusyWorld {
  static MakePod urgent(int gpus) { return MakePod("urgent", gpus).with_priority(9); }

  static PdbSpec budget(int allowed) {
    return {"b", "default", "b", {{{"guarded", Requirement::Operator::exists}}}, allowed};
  }
};

TEST_F(Preempting, TakesTheLowestPriorityAndThenTheLeastWorkLost) {
  add_nodes(3, 4);
  start(1, MakePod("old", 4));
  pass(1h);
  start(1, MakePod("young", 4));
  start(1, MakePod("youngest", 4).with_priority(1));
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "young0");
  EXPECT_EQ(why("young0"),
            "Evicted to free capacity for pod default/urgent0, which has priority 9 in "
            "queue default; this pod has priority 0.");
  EXPECT_EQ(count_bound("urgent"), 1);
  EXPECT_FALSE(pod("urgent0").preemption_record);
}

TEST_F(Preempting, LetsOffTheSmallPodsThatALargeOneMakesNeedless) {
  add_nodes(1, 6);
  start(2, MakePod("small", 1));
  start(1, MakePod("large", 4).with_priority(1));
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "large0");
}

TEST_F(Preempting, NeverTouchesWhatIsProtected) {
  const std::vector<std::pair<std::string, std::function<void(BusyWorld&, MakePod&, MakePod&)>>>
      cases = {
          {"preemptible: false", [](auto&, auto& victim, auto&) { victim.non_preemptible(); }},
          {"equal priority", [](auto&, auto& victim, auto&) { victim.with_priority(9); }},
          {"another scheduler's", [](auto&, auto& victim, auto&) { victim.foreign().on("n1"); }},
          {"preemptionPolicy: Never", [](auto&, auto&, auto& pod) { pod.may_preempt = false; }},
          {"evictions: false",
           [](auto& world, auto&, auto&) { world.configure({.evictions = false}); }},
          {"budgets unknown",
           [](auto& world, auto&, auto&) { world.scheduler().set_pdbs_known(false); }},
          {"another queue", [](auto& world, auto& victim, auto&) {
             world.configure(with_queues({MakeQueue("q")}));
             victim.in_queue("q");
           }}};
  for (const auto& [name, arrange] : cases) {
    BusyWorld world;
    world.add_nodes(1, 4);
    MakePod victim("victim", 4);
    MakePod pod = urgent(4);
    arrange(world, victim, pod);
    world.start(1, victim);
    world.start(1, pod);
    world.pass(5min);
    EXPECT_EQ(world.count_bound("victim"), 1) << name;
  }
}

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

TEST_F(Preempting, WaitsOutTheMinRuntime) {
  configure(with_queues({MakeQueue("default").safe_for(10min)}));
  add_nodes(1, 4);
  start(1, MakePod("victim", 4));
  start(1, urgent(4));
  pass(597s);
  EXPECT_EQ(evicted(), "");
  EXPECT_TRUE(mentions(why("urgent0"), "minRuntime"));
  run(3s);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, TakesElasticMembersFirstAndOtherwiseTheWholeGang) {
  add_nodes(1, 6);
  start(5, MakePod("g", 1).in_gang("g", 3).controlled().with_priority(1));
  start(1, MakePod("lone", 1));
  start(1, urgent(1));
  EXPECT_EQ(evicted(), "g4");
  start(1, MakePod("bigger", 3).with_priority(9));
  EXPECT_EQ(evicted(), "g4 g3 g2 g1 g0");
  EXPECT_EQ(scheduler().stats().free_gpus, 1);
}

TEST_F(Preempting, ClearsTheCheapestRack) {
  add_nodes(6, 8, 2);
  int node = 0;
  for (const int priority : {0, 5, 2, 1, 0, 3}) {
    const std::string name = "n" + std::to_string(++node);
    start(1, MakePod("on-" + name + '-', 8).with_priority(priority).select("name", name));
  }
  start(2, urgent(8).in_gang("g", 2).within("rack"));
  EXPECT_EQ(evicted(), "on-n3-0 on-n4-0");
  EXPECT_EQ(count_bound("urgent"), 2);
}

TEST_F(Preempting, FreesQuotaInItsOwnQueuesLimit) {
  configure(with_queues({MakeQueue("default").limited(4)}));
  add_nodes(2, 8);
  start(4, MakePod("p", 1));
  start(1, urgent(2));
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, CountsOnCapacityThatIsComing) {
  add_nodes(2, 4);
  start(2, MakePod("p", 4));
  edit("p1", [](PodSpec& pod) { pod.terminating = true; });
  start(1, urgent(4));
  EXPECT_EQ(where("urgent0"), "Preempting");
  remove("p1");
  run();
  EXPECT_EQ(count_bound("urgent"), 1);
  EXPECT_EQ(evicted(), "");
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

TEST_F(Preempting, NeedsTheBudgetToCoverTheWholeSet) {
  add_nodes(1, 4);
  add(budget(1));
  start(2, MakePod("v", 2).label("guarded"));
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "");
  EXPECT_EQ(where("urgent0"), "DisruptionBudget");
  EXPECT_TRUE(mentions(why("urgent0"),
                       "default/b allows 1 disruption, and freeing the capacity would take 2"));
}

TEST_F(Preempting, SaysThatAPodUnderTwoBudgetsCannotBeEvicted) {
  add_nodes(1, 4);
  PdbSpec second = budget(5);
  second.uid = second.name = "second";
  add(budget(5));
  add(second);
  start(1, MakePod("v", 4).label("guarded"));
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "");
  EXPECT_TRUE(mentions(why("urgent0"), "more than one PodDisruptionBudget"));
}

TEST_F(Preempting, AsksNoBudgetAboutAPodThatHasNotStarted) {
  add_nodes(1, 4);
  start(1, MakePod("stuck", 4).label("guarded"));
  add(budget(0));
  edit("stuck0", [](PodSpec& pod) { pod.is_starting = true; });
  start(1, urgent(4));
  EXPECT_EQ(evicted(), "stuck0");
}

TEST_F(Preempting, DoesNotSpendABudgetTwice) {
  add_nodes(3, 4);
  add(budget(1));
  start(2, MakePod("guarded", 4).label("guarded"));
  start(1, MakePod("bare", 4).with_priority(1));
  start(3, urgent(4));
  EXPECT_EQ(std::tuple(count_bound("guarded"), count_bound("bare")), std::tuple(1, 0));
  EXPECT_EQ(where("urgent2"), "DisruptionBudget");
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

TEST_F(Preempting, StopsAtTheFirstRefusalAndThenEvictsNoMore) {
  int asked = 0;
  fate = [&](const PodWrite& write) {
    return std::holds_alternative<PodWrite::Evict>(write.action) && ++asked == 2 ? Fate::refused
                                                                                 : Fate::served;
  };
  add_nodes(1, 4);
  start(4, MakePod("v", 1));
  start(1, urgent(4));
  pass(1h);
  EXPECT_EQ(asked, 2);
  EXPECT_EQ(count_bound("v"), 3);
  EXPECT_FALSE(pod("urgent0").preemption_record);
}

TEST_F(Preempting, SparesTheRestWhenCapacityComesFreeElsewhere) {
  add_nodes(1, 4);
  start(4, MakePod("v", 1));
  add(urgent(4));
  while (evicted().empty()) run(50ms);
  add(MakeNode("fresh", 4));
  run();
  EXPECT_EQ(pod("urgent").node, "fresh");
  EXPECT_GE(count_bound("v"), 2);
}

TEST_F(Preempting, ReclaimTakesOnlyWhatWasBorrowed) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b").promised(4)}));
  add_nodes(1, 8);
  start(8, MakePod("b", 1).in_queue("b").with_priority(99));
  start(6, MakePod("a", 1).in_queue("a"));
  pass(1min);
  EXPECT_EQ(std::tuple(count_bound("a"), count_bound("b")), std::tuple(4, 4));
  EXPECT_TRUE(mentions(why(evicted().substr(0, 2)), "queue a reclaims its guarantee"));
}

TEST_F(Preempting, ReclaimNeverTakesAQueueBelowItsGuarantee) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b").promised(4)}));
  add_nodes(1, 8);
  start(2, MakePod("b", 4).in_gang("b", 2).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  EXPECT_EQ(evicted(), "");
}

TEST_F(Preempting, ReclaimFindsTheVictimThatTheGuaranteeLeavesOpen) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b").promised(2)}));
  add_nodes(1, 6);
  start(1, MakePod("large", 4).in_queue("b").with_priority(1));
  start(2, MakePod("small", 1).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  EXPECT_EQ(evicted(), "large0");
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

TEST_F(Preempting, ReclaimAndPriorityCanWorkTogether) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b")}));
  add_nodes(1, 8);
  start(1, MakePod("own", 4).in_queue("a"));
  start(1, MakePod("borrower", 4).in_queue("b"));
  start(1, urgent(8).in_queue("a"));
  EXPECT_EQ(count_bound("urgent"), 1);
}

TEST_F(Preempting, AChildReclaimsOnItsParentsGuaranteeAndOfItsModel) {
  configure(
      with_queues({MakeQueue("top").promised(4, "gpu/H100"), MakeQueue("child").under("top")}));
  add(MakeNode("a100", 4).model("A100"));
  add(MakeNode("h100", 4).model("H100"));
  start(2, MakePod("borrower", 4));
  start(2, MakePod("child", 4).in_queue("child"));
  EXPECT_EQ(pod("child0").node, "h100");
  EXPECT_EQ(count_bound("borrower"), 1);
}

TEST_F(Preempting, ReclaimFreesAParentsLimit) {
  configure(
      with_queues({MakeQueue("org").promised(8).limited(8), MakeQueue("a").under("org").promised(4),
                   MakeQueue("b").under("org").promised(4)}));
  add_nodes(2, 8);
  start(2, MakePod("a", 4).in_queue("a"));
  start(1, MakePod("b", 4).in_queue("b"));
  EXPECT_EQ(std::tuple(count_bound("a"), count_bound("b")), std::tuple(1, 1));
}

TEST_F(Preempting, AReservationIsNotBorrowing) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b").promised(8)}));
  add_nodes(2, 8);
  start(1, MakePod("fixed", 8).foreign().on("n1"));
  start(1, MakePod("a", 2).in_queue("a"));
  start(1, MakePod("b", 4).in_queue("b"));
  start(1, MakePod("borrower", 2).with_priority(9));
  start(1, MakePod("head", 6).in_queue("a").select("name", "n1"));
  start(1, MakePod("more", 2).in_queue("b"));
  EXPECT_EQ(evicted(), "borrower0");
}

TEST_F(Preempting, AModelIsReclaimedWhateverElseTheQueuesUse) {
  MakeQueue b = MakeQueue("b").promised(4, "gpu/H100");
  b.guaranteed["cpu"] = 1000;
  configure(with_queues({MakeQueue("a").promised(12).promised(4, "gpu/H100"), b}));
  add(MakeNode("h100", 8).model("H100").label("fast", ""));
  add(MakeNode("l4", 8).model("L4"));
  start(2, MakePod("a", 4).in_queue("a").select("fast", ""));
  start(1, MakePod("b", 4).cpus(32).in_queue("b").select("fast", ""));
  EXPECT_EQ(std::tuple(count_bound("a"), count_bound("b")), std::tuple(1, 1));
}

TEST_F(Preempting, ReplicasThatKeepApartEvictOnDifferentNodes) {
  stops_in = [](auto&) { return 2s; };
  add_nodes(2, 4);
  start(4, MakePod("low", 2));
  MakePod replica = urgent(2).label("app");
  replica.membership.peer_rules = {{true, "name", {{"app", Requirement::Operator::exists}}}};
  start(3, replica);
  EXPECT_EQ(count_bound("low"), 4);
  EXPECT_EQ(why("urgent0").substr(0, 14) + ", " + why("urgent1").substr(0, 14),
            "Capacity on n1, Capacity on n2");
  EXPECT_EQ(where("urgent2"), "NoRoom");
}

TEST_F(Preempting, NothingIsEvictedBesideAPodThatRepelsTheNewcomer) {
  stops_in = [](auto&) { return 2s; };
  add_nodes(1, 4);
  MakePod loner = MakePod("loner", 2).with_priority(1000);
  loner.membership.peer_rules = {{true, "name", {{"app", Requirement::Operator::exists}}}};
  start(1, loner);
  start(1, MakePod("low", 2));
  start(1, urgent(2).label("app"));
  EXPECT_EQ(evicted(), "");
  add(MakePod("welcome", 2).with_priority(100));
  run();
  EXPECT_EQ(evicted(), "low0");
}

}  // namespace
}  // namespace weft
