// Maintenance windows. The tests begin at 01:00.

#include "tests/placement/actions/windows_fixture.h"

namespace weft {
namespace {

struct Maintenance : testing::Test, WindowWorld {
  const Labels first_rack = {{"rack", "r0"}};
};

TEST_F(Maintenance, AdmitsOnlyWorkThatEndsInTimeAndReopensByItself) {
  add_nodes(1, 8);
  set_windows({maintenance(first_rack, 2h, 4h)});
  start(1, MakePod("endless", 1));
  start(1, MakePod("long", 1).for_at_most(121min));
  start(1, MakePod("short", 1).for_at_most(119min));
  start(1, MakePod("scavenger", 1).scavenger());
  EXPECT_EQ(where("endless0") + ' ' + where("long0"), "Maintenance Maintenance");
  EXPECT_TRUE(mentions(why("endless0"), "window firmware, from 1970-01-01T03:00:00Z"));
  EXPECT_TRUE(mentions(why("endless0"), "expected to start by 1970-01-01T05:00:00Z"));
  EXPECT_EQ(count_bound("short") + count_bound("scavenger"), 2);

  pass_until(2h + 5s);
  EXPECT_EQ(evicted(), "short0 scavenger0");
  EXPECT_TRUE(mentions(told("scavenger0", "EvictedForMaintenance"), "firmware"));
  EXPECT_TRUE(mentions(told("windows", "WindowClear"), "firmware"));
  start(1, MakePod("brief", 0).for_at_most(1min));
  start(1, MakePod("again", 1).scavenger());
  restart();
  pass_until(4h - 5s);
  EXPECT_EQ(count_bound(""), 0);
  pass(10s);
  EXPECT_EQ(count_bound(""), 4);
}

TEST_F(Maintenance, SaysWhatIsInTheWayAndEvictsOnlyScavengers) {
  add_nodes(2, 8, 1);
  start(1, MakePod("stays", 2).select("name", "n1"));
  start(1, MakePod("ends", 2).select("name", "n1").for_at_most(1h));
  add(MakePod("daemon", 0).foreign().on("n1"));
  add(MakePod("stranger", 1).foreign().on("n1"));
  set_windows({maintenance(first_rack, 2h, 4h)});
  run(2s);
  EXPECT_TRUE(mentions(told("windows", "WindowBlocked"),
                       "2 pods not known to end before it: default/stays0 on n1, "
                       "default/stranger on n1."));
  EXPECT_TRUE(mentions(told("stays0", "MaintenanceDue"), "is not known to end before it"));
  pass_until(2h + 5s);
  EXPECT_TRUE(mentions(told("windows", "WindowBlocked"), "2 pods still on its nodes"));
  EXPECT_EQ(evicted(), "ends0");
  remove("stays0");
  remove("stranger");
  run(3s);
  EXPECT_TRUE(mentions(told("windows", "WindowClear"), "No pod is in the way"));
}

TEST_F(Maintenance, BeyondTheHorizonKeepsOutOnlyWorkThatIsStatedToOverlap) {
  add_nodes(1, 8);
  set_windows({maintenance(first_rack, 72h, 74h)});
  start(1, MakePod("overlaps", 1).for_at_most(80h));
  start(2, MakePod("endless", 1));
  EXPECT_EQ(where("overlaps0"), "Maintenance");
  EXPECT_EQ(count_bound("endless"), 2);
  EXPECT_EQ(told("windows", "WindowBlocked"), "(nothing)");
  pass_until(24h + 5s);
  start(1, MakePod("later", 1));
  EXPECT_EQ(where("later0"), "Maintenance");
  EXPECT_TRUE(mentions(told("windows", "WindowBlocked"), "default/endless0"));
}

TEST_F(Maintenance, AQueueHeadIsNotPlannedIntoIt) {
  add_nodes(2, 8, 1);
  set_windows({maintenance(first_rack, 2h, 6h)});
  start(1, MakePod("soon", 8).for_at_most(90min).select("name", "n1"));
  start(1, MakePod("late", 8).for_at_most(3h).select("name", "n2"));
  // It would end in time if it started now, but n1 is free only half an hour before the window.
  start(1, MakePod("head", 8).for_at_most(1h));
  EXPECT_TRUE(mentions(why("head0"), "expected to start by 1970-01-01T04:00:0"));
  pass_until(3h + 10s);
  EXPECT_EQ(pod("head0").node, "n2");
}

TEST_F(Maintenance, AGangThatNeedsTheRackWaitsForTheEndAndLendsTheOtherNodes) {
  add_nodes(2, 8, 1);
  set_windows({maintenance(first_rack, 1h, 3h)});
  start(2, MakePod("g", 8).in_gang("g", 2));
  start(1, MakePod("endless", 8));
  EXPECT_EQ(where("g0") + ' ' + where("endless0"), "Maintenance Reserved");
  start(1, MakePod("fits", 8).for_at_most(2h));
  EXPECT_EQ(pod("fits0").node, "n2");
  EXPECT_EQ(scheduler().forecast("default/g", now()).capacity_by, began + 3h);
  pass_until(3h + 5s);
  EXPECT_EQ(count_bound("g"), 2);
}

TEST_F(Maintenance, NoPodIsEvictedFromANodeThatThePreemptorCannotUse) {
  for (const std::int64_t searched_in_full : {0, 128}) {
    for (const Duration runtime : {Duration(2h), Duration(55min)}) {
      WindowWorld world;
      world.configure({.work_limits = {.pods_searched_in_full = searched_in_full}});
      world.add_nodes(2, 8, 1);
      MakePod cheap("cheap", 8);
      cheap.grace = 10min;  // After that, even the shorter preemptor would not end in time.
      world.start(1, cheap.select("name", "n1"));
      world.start(1, MakePod("dear", 8).with_priority(1));
      world.set_windows({world.maintenance(first_rack, 1h, 3h)});
      world.start(1, MakePod("urgent", 8).with_priority(9).for_at_most(runtime));
      world.run(3s);
      EXPECT_EQ(world.evicted(), "dear0");
      EXPECT_EQ(world.pod("urgent0").node, "n2");
    }
  }
}

TEST_F(Maintenance, ABrokenGangIsRestartedOntoTheRackOnlyAfterIt) {
  configure({.levels = {{"rack", "rack"}}});
  add_nodes(4, 8, 2);
  set_windows({maintenance(first_rack, 1h, 2h)});
  start(2, MakePod("g", 8).in_gang("g", 2).within("rack").controlled());
  remove_node(pod("g1").node);
  remove("g1");
  add(MakePod("g1again", 8).in_gang("g", 2, 1).within("rack").controlled());
  pass_until(2h - 1min);
  EXPECT_EQ(evicted(), "");
  pass(2min);
  EXPECT_EQ(evicted(), "g0");
}

TEST_F(Maintenance, ALongPodsFailureDoesNotAnswerForAShortOne) {
  add_nodes(1, 8);
  start(1, MakePod("first", 8));
  set_windows({maintenance(first_rack, 2h, 4h)});
  start(5, MakePod("long", 4).for_at_most(3h));
  start(1, MakePod("short", 4).for_at_most(1h));
  finish("first0");
  run();
  EXPECT_EQ(count_bound("short"), 1);
  EXPECT_EQ(count_bound("long"), 0);
}

TEST_F(Maintenance, EndsAHoldThatWasMadeBeforeItAndOpensWhenItIsRemoved) {
  add_nodes(1, 8);
  kube_scheduler_runs = false;
  start(1, MakePod("held", 1));
  set_windows({maintenance(first_rack, -1h, 4h)});
  kube_scheduler_runs = true;
  run(2s);
  EXPECT_EQ(where("held0"), "Maintenance");
  add(MakeNode("new", 8).label("rack", "r0"));
  run(2s);
  EXPECT_EQ(where("held0"), "Maintenance");
  set_windows({});
  EXPECT_EQ(count_bound("held"), 1);
}

TEST_F(Maintenance, AScavengerGangGoesWholeAndASnapshotKnowsTheWindow) {
  add_nodes(2, 8, 1);
  set_windows({maintenance(first_rack, 1h, 3h)});
  start(2, MakePod("g", 8).in_gang("g", 2).scavenger());
  pass_until(1h + 5s);
  EXPECT_EQ(count_bound("g"), 0);
  start(2, MakePod("next", 8));
  Scheduler copy(scheduler().snapshot());
  const Forecast forecast = copy.forecast("next1", now());
  EXPECT_EQ(forecast.why.reason, Reason::maintenance);
  EXPECT_EQ(forecast.capacity_by, began + 3h);
}

}  // namespace
}  // namespace weft
