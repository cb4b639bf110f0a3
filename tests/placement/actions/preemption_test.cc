#include "placement/explain/cluster_stats.h"
#include "tests/placement/actions/preemption_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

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

TEST_F(Preempting, ReclaimTakesAGangThatIsOnlyPartlyBorrowed) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b").promised(4)}));
  add_nodes(1, 8);
  start(2, MakePod("b", 4).in_gang("b", 2).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  EXPECT_EQ(evicted(), "b1 b0");
}

TEST_F(Preempting, ReclaimFindsTheVictimThatTheGuaranteeLeavesOpen) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b").promised(2)}));
  add_nodes(1, 6);
  start(1, MakePod("large", 4).in_queue("b").with_priority(1));
  start(2, MakePod("small", 1).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  EXPECT_EQ(evicted(), "large0");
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
  replica.apart_from(pods_with("app"), "name");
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
  loner.apart_from(pods_with("app"), "name");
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
