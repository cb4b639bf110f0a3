// Reservation, backfill and runtime limits.

#include "placement/explain/cluster_stats.h"
#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Reserving : testing::Test, BusyWorld {};

TEST_F(Reserving, FreedGpusAccumulateForTheQueueHead) {
  configure({.evictions = false});
  add_nodes(1, 8);
  start(8, MakePod("small", 1));
  start(1, MakePod("big", 8).with_priority(1));
  EXPECT_TRUE(mentions(why("big0"), "its start is not known"));
  for (int i = 0; i < 8; ++i) {
    remove("small" + std::to_string(i));
    start(1, MakePod("later" + std::to_string(i), 1).for_at_most(1s));
  }
  EXPECT_EQ(count_bound("big"), 1);
  EXPECT_EQ(count_bound("later"), 0);
}

TEST_F(Reserving, OnlyWorkThatEndsInTimeBackfills) {
  add_nodes(2, 8);
  start(1, MakePod("soon", 4).for_at_most(1h).select("name", "n1"));
  start(1, MakePod("late", 7).for_at_most(9h).select("name", "n2"));
  start(1, MakePod("big", 8));
  EXPECT_TRUE(mentions(why("big0"), "expected to start by 1970-01-01T02:00:00Z"));
  start(1, MakePod("endless", 2));
  start(1, MakePod("long", 2).for_at_most(61min));
  start(1, MakePod("short", 2).for_at_most(59min));
  start(1, MakePod("elsewhere", 1));
  EXPECT_EQ(where("endless0") + ' ' + where("long0"), "Reserved Reserved");
  EXPECT_EQ(pod("short0").node + ' ' + pod("elsewhere0").node, "n1 n2");
  run(2s);
  EXPECT_EQ(marked_nodes(), (std::set<std::string>{"n1", "n2"})) << "endless has reserved on n2";
  pass(1h);
  EXPECT_EQ(pod("big0").node, "n1");
}

TEST_F(Reserving, LeavesTheRestOfANodeToOthers) {
  add_nodes(1, 8);
  start(1, MakePod("running", 5).for_at_most(1h));
  start(1, MakePod("head", 6));
  start(3, MakePod("endless", 1));
  EXPECT_EQ(count_bound("endless"), 2);
}

TEST_F(Reserving, IdlesNoGpuWhereOthersComeFreeInTime) {
  add_nodes(1, 8);
  add(MakePod("running", 6).on("n1", {2, 3, 4, 5, 6, 7}));
  start(1, MakePod("head", 6));
  start(3, MakePod("endless", 1));
  EXPECT_EQ(count_bound("endless"), 2);
}

TEST_F(Reserving, APreemptorBehindTheHeadDoesNotTakeTheReservedGpus) {
  add_nodes(2, 4);
  stops_in = [](auto&) { return 2s; };
  start(1, MakePod("first", 2).with_priority(9).select("name", "n1"));
  start(1, MakePod("second", 2).with_priority(9).select("name", "n2"));
  start(1, MakePod("victim", 2).select("name", "n2"));
  start(1, MakePod("head", 4).with_priority(2));
  start(1, MakePod("preemptor", 2).with_priority(1));
  run(5s);
  EXPECT_EQ(evicted(), "victim0");
  EXPECT_EQ(pod("preemptor0").node, "n2");
  finish("first0");
  run();
  EXPECT_EQ(pod("head0").node, "n1");
}

TEST_F(Reserving, APreemptorBehindTheHeadDoesNotTakeThePlaceOfAPodThatItWaitsFor) {
  add_nodes(2, 4);
  start(1, MakePod("first", 2).with_priority(9).select("name", "n1"));
  start(1, MakePod("victim", 1).select("name", "n1"));
  start(1, MakePod("second", 4).with_priority(9));
  start(1, MakePod("head", 4).with_priority(2));
  start(1, MakePod("preemptor", 1).with_priority(1));
  EXPECT_EQ(evicted(), "");
  EXPECT_EQ(where("preemptor0"), "Reserved");
  finish("first0");
  run(2s);
  EXPECT_EQ(pod("head0").node, "n1");
}

TEST_F(Reserving, APreemptorBehindTheHeadDoesNotBackfillOnAStartThatRestsOnItsVictims) {
  add(MakeNode("reserved", 4).label("pool", "a"));
  start(1, MakePod("endless", 3).with_priority(9));
  start(1, MakePod("filler", 1));
  add(MakeNode("other", 4));
  start(1, MakePod("timed", 3).with_priority(9).for_at_most(1h));
  add(MakeNode("small", 1).label("pool", "a"));
  start(2, MakePod("victim", 1).in_gang("victim", 2));
  finish("filler0");
  start(1, MakePod("head", 4).with_priority(2));
  start(1, MakePod("preemptor", 1).with_priority(1).for_at_most(1min).select("pool", "a"));
  run(2s);
  EXPECT_EQ(pod("preemptor0").node, "small");
}

TEST_F(Reserving, KeepsItsQuotaToo) {
  configure(with_queues({MakeQueue("default").limited(10), MakeQueue("other")}));
  add(MakeNode("large", 8));
  add(MakeNode("small", 4));
  add(MakePod("other", 8).in_queue("other").on("large"));
  start(1, MakePod("head", 8));
  start(4, MakePod("p", 1));
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_EQ(where("p3"), "Reserved");
  EXPECT_TRUE(mentions(
      why("p3"), "may use 10 GPUs, and what is left of that is reserved for pod default/head0"));
  remove("other");
  run();
  EXPECT_EQ(count_bound("head"), 1);
}

TEST_F(Reserving, DoesNotCountQuotaThatIsKeptForItTwice) {
  configure(with_queues({MakeQueue("default").limited(9), MakeQueue("other")}));
  add_nodes(2, 4);
  start(2, MakePod("g", 4).in_gang("g", 2).controlled());
  add(MakeNode("third", 4));
  add(MakePod("other", 4).in_queue("other").on("third"));
  add(MakeNode("small", 1));
  remove_node(std::string(pod("g1").node));
  remove("g1");
  add(MakePod("again", 4).in_gang("g", 2).controlled());
  run();
  ASSERT_FALSE(scheduler().reservations().all(Reservation::Kind::queue_head).empty());
  start(1, MakePod("p", 1));
  EXPECT_EQ(where("p0"), "small:0");
}

TEST_F(Reserving, TheRuntimeOfAVictimThatWasSparedIsStillEnforced) {
  add_nodes(1, 2);
  start(2, MakePod("g", 1).in_gang("g", 2).for_at_most(1min));
  fate = [](auto&) { return Fate::lost; };
  start(1, MakePod("urgent", 2).with_priority(1));
  pass(40s);  // Its warning comes due meanwhile.
  remove("urgent0");
  fate = [](auto&) { return Fate::served; };
  pass(1min);
  EXPECT_EQ(count_bound("g"), 0);
}

TEST_F(Reserving, IsNotForWhatCouldNotStartAnyway) {
  configure(with_queues({MakeQueue("tight").limited(4)}));
  add_nodes(2, 8, 1);
  start(2, MakePod("running", 5));
  start(1, MakePod("giant", 16));
  start(2, MakePod("wide", 8).in_gang("wide", 2).within("rack"));
  start(1, MakePod("over", 8).in_queue("tight"));
  start(1, MakePod("incomplete", 8).in_gang("incomplete", 2));
  start(6, MakePod("small", 1));
  EXPECT_EQ(count_bound("small"), 6);
}

TEST_F(Reserving, LapsesBehindWorkThatNeverEnds) {
  add_nodes(1, 8);
  start(2, MakePod("endless", 2));
  start(2, MakePod("big", 8));
  start(1, MakePod("small", 1));
  pass(50min);
  remove("endless0");
  pass(59min);
  EXPECT_EQ(where("small0"), "Reserved");
  pass(2min);
  EXPECT_EQ(count_bound("small"), 1);
  EXPECT_TRUE(marked_nodes().empty());
  pass(1h);
  start(1, MakePod("again", 1));
  EXPECT_EQ(where("again0"), "Reserved");
}

TEST_F(Reserving, DoesNotHoldUpAnotherQueuesGuarantee) {
  configure(with_queues({MakeQueue("a").promised(1), MakeQueue("b").promised(7)}));
  add_nodes(1, 8);
  start(1, MakePod("first", 2).in_queue("b"));
  start(1, MakePod("big", 8).in_queue("a"));
  start(1, MakePod("second", 2).in_queue("b"));
  EXPECT_EQ(count_bound("second"), 1);
}

TEST_F(Reserving, APodThatABudgetCouldKeepDoesNotBackfill) {
  add_nodes(1, 8);
  add(PdbSpec{"b", "default", "b", {{{"guarded", Requirement::Operator::exists}}}});
  start(1, MakePod("running", 4).for_at_most(1min).label("guarded"));
  start(1, MakePod("big", 8));
  start(1, MakePod("short", 4).for_at_most(1s).label("guarded"));
  EXPECT_EQ(where("short0"), "Reserved");
  pass(2min);
  EXPECT_TRUE(mentions(why("running0"), "(RuntimeExceeded) was refused"));
}

TEST_F(Reserving, LeavesAnAdministratorsMarkAlone) {
  MakeNode node("n1", 8);
  node.mark = node.karpenter_mark = ScaleDownMark::theirs;
  add(node);
  start(2, MakePod("p", 5));
  run(5s);
  EXPECT_EQ(scheduler().stats().reserved_gpus, 5);
  EXPECT_TRUE(marked_nodes().empty());
}

TEST_F(Reserving, ARuntimeIsEnforcedAfterAWarningAndAcrossARestart) {
  MakeQueue queue("default");
  queue.max_runtime = 1h;
  configure(with_queues({queue}));
  add_nodes(1, 8);
  start(1, MakePod("own", 1).for_at_most(30min));
  start(1, MakePod("capped", 1).for_at_most(9h));
  start(1, MakePod("silent", 1).non_preemptible());
  pass(28min);
  EXPECT_EQ(
      why("own0"),
      "This pod will be evicted at 1970-01-01T01:30:00Z, when its runtime limit of 30m is up.");
  EXPECT_EQ(evicted(), "");
  restart();
  pass(3min);
  EXPECT_EQ(evicted(), "own0");
  pass(30min);
  EXPECT_EQ(evicted(), "own0 capped0 silent0");
}

TEST_F(Reserving, WithoutEvictionsNoRuntimeIsEnforced) {
  configure({.evictions = false});
  add_nodes(1, 8);
  start(1, MakePod("p", 1).for_at_most(1min));
  pass(1h);
  EXPECT_EQ(evicted(), "");
}

}  // namespace
}  // namespace weft
