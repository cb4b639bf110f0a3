// Several reservations at once, and who has to respect them.
#include <gtest/gtest.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct QueueHeads : testing::Test, BusyWorld {
  std::ptrdiff_t count_heads() {
    return std::ranges::distance(scheduler().reservations().all(Reservation::Kind::queue_head));
  }
};

TEST_F(QueueHeads, ALaterGangReservesOnlyBesideThoseAheadOfIt) {
  add_nodes(4, 8);
  start(4, MakePod("running", 5).for_at_most(1h));
  start(10, MakePod("big", 8));
  EXPECT_EQ(count_heads(), 2);
  EXPECT_EQ(scheduler().stats().reserved_gpus, 16);
  EXPECT_TRUE(mentions(why("big0"), "it is expected to start by"));
  EXPECT_TRUE(mentions(why("big1"), "a workload ahead of it may take it first"));
  start(4, MakePod("endless", 3));
  EXPECT_EQ(count_bound("endless"), 2);
}

TEST_F(QueueHeads, AGangWithMoreNodesToChooseFromIsNotHeldUpByThoseWithFewer) {
  for (const std::string name : {"x1", "x2"}) add(MakeNode(name, 8).label("pool", "x"));
  start(2, MakePod("long", 8).for_at_most(40h));
  add(MakeNode("y", 8));
  start(1, MakePod("brief", 4).for_at_most(1h));
  start(3, MakePod("pinned", 8).select("pool", "x"));
  start(1, MakePod("flexible", 8));
  start(1, MakePod("endless", 1));
  pass(61min);
  EXPECT_EQ(pod("flexible0").node, "y");
}

TEST_F(QueueHeads, AGangThatEndsBeforeTheFirstStartsMayReserveTheSameGpus) {
  add_nodes(2, 8);
  start(1, MakePod("long", 8).for_at_most(20h));
  start(1, MakePod("brief", 4).for_at_most(1h));
  start(2, MakePod("all", 8).in_gang("all", 2));
  start(1, MakePod("second", 8).for_at_most(2h));
  start(1, MakePod("third", 4).for_at_most(5h));
  EXPECT_EQ(where("third0"), "Reserved");
  pass(61min);
  EXPECT_EQ(count_bound("second"), 1);
}

TEST_F(QueueHeads, NoneWaitsForAHolderThatIsNotExpectedToLeave) {
  struct Case {
    std::string name;
    PodSpec holder;
    bool is_awaited;
  };
  const std::vector<Case> cases = {
      {"a job", MakePod("holder", 1), true},
      {"another scheduler's pod", MakePod("holder", 1).foreign(), false},
      {"a service", MakePod("holder", 1).service(), false},
      {"a service that the gang may evict", MakePod("holder", 1).service().with_priority(-1),
       true}};
  for (const Case& each : cases) {
    BusyWorld world;
    world.add_nodes(1, 8);
    PodSpec holder = each.holder;
    holder.node = "n1";
    world.add(holder);
    world.start(1, MakePod("job", 1));
    world.start(1, MakePod("big", 8));
    world.start(1, MakePod("small", 1).polite());
    EXPECT_EQ(world.count_bound("small"), each.is_awaited ? 0 : 1) << each.name;
  }
}

TEST_F(QueueHeads, AFarOffStartKeepsGpusOnceItIsWithinTheHorizon) {
  add_nodes(1, 8);
  start(1, MakePod("long", 1).for_at_most(72h));
  start(1, MakePod("big", 8));
  start(1, MakePod("early", 1));
  EXPECT_EQ(count_bound("early"), 1);
  EXPECT_EQ(scheduler().stats().reserved_gpus, 0);
  pass(25h);
  finish("early0");
  start(1, MakePod("late", 1));
  EXPECT_EQ(where("late0"), "Reserved");
}

TEST_F(QueueHeads, PodsWithNoRuntimeArePreferredToAnEndThatIsFarOff) {
  add_nodes(2, 8);
  start(1, MakePod("month", 7).for_at_most(720h).select("name", "n1"));
  start(1, MakePod("unknown", 4).select("name", "n2"));
  start(1, MakePod("big", 8));
  start(1, MakePod("small", 2));
  EXPECT_EQ(where("small0"), "Reserved");
}

TEST_F(QueueHeads, ALimitOfOneModelIsReservedAndOtherModelsAreNot) {
  configure(with_queues({MakeQueue("default").limited(8, "gpu/H100")}));
  for (const std::string name : {"h1", "h2"}) add(MakeNode(name, 8).model("H100").label("h", ""));
  start(1, MakePod("running", 4));
  add(MakeNode("a", 8).model("A100"));
  start(1, MakePod("big", 8).select("h", ""));
  start(1, MakePod("pinned", 1).select("h", ""));
  start(1, MakePod("any", 1));
  EXPECT_EQ(where("big0") + ' ' + where("pinned0") + ' ' + pod("any0").node,
            "OverQuota Reserved a");
  EXPECT_TRUE(mentions(why("pinned0"), "Asks for 1 H100 GPU; queue default may use 8 H100 GPUs"));
}

TEST_F(QueueHeads, ALimitOfAModelIsNamedEvenWhenNoGpuIsFree) {
  configure(with_queues({MakeQueue("a").limited(4, "gpu/H100"), MakeQueue("b")}));
  add(MakeNode("h", 8).model("H100"));
  start(1, MakePod("running", 8).in_queue("b"));
  start(1, MakePod("big", 8).in_queue("a"));
  EXPECT_EQ(why("big0"),
            "Asks for 8 H100 GPUs; queue a has a limit of 4 H100 GPUs, and uses 0 H100 GPUs.");
}

TEST_F(QueueHeads, AGangThatWaitsForItsLimitKeepsNoGpuFromOtherQueues) {
  configure(with_queues({MakeQueue("a").limited(8), MakeQueue("b").weighing(0)}));
  add_nodes(2, 8);
  start(1, MakePod("running", 4).in_queue("a"));
  start(1, MakePod("big", 8).in_queue("a"));
  start(3, MakePod("other", 4).in_queue("b"));
  EXPECT_EQ(count_bound("other"), 3);
}

TEST_F(QueueHeads, AGuaranteeIsReclaimedPastTheQueuesOwnGangThatWaitsToBorrow) {
  configure(with_queues({MakeQueue("a").promised(4), MakeQueue("b")}));
  add_nodes(2, 8);
  start(4, MakePod("borrower", 4).in_queue("b"));
  start(2, MakePod("all", 8).in_gang("all", 2).in_queue("a"));
  start(1, MakePod("within", 4).in_queue("a"));
  run();
  EXPECT_EQ(std::tuple(count_bound("within"), count_bound("borrower")), std::tuple(1, 3));
}

TEST_F(QueueHeads, AGuaranteeGetsIdleGpusThatItsOwnQueueKeepsWhileItWaitsForABorrower) {
  for (const std::string holder : {"a", "b"}) {
    BusyWorld world;
    world.configure(with_queues({MakeQueue("a").promised(9), MakeQueue("b")}));
    world.add_nodes(2, 8);
    world.start(1, MakePod("running", 8).in_queue(holder).for_at_most(40h));
    world.start(2, MakePod("all", 8).in_gang("all", 2).in_queue("a"));
    world.start(1, MakePod("within", 1).in_queue("a"));
    world.run(2s);
    EXPECT_EQ(world.count_bound("within"), holder == "b" ? 1 : 0);
    EXPECT_EQ(world.evicted(), "");
  }
}

TEST_F(QueueHeads, AGangWithOneScavengerIsNoScavengerWork) {
  add_nodes(1, 8);
  add(MakePod("g0", 4).in_gang("g", 2, 0).scavenger());
  add(MakePod("g1", 4).in_gang("g", 2, 1));
  run();
  start(1, MakePod("head", 4));
  EXPECT_FALSE(pod("g0").terms.scavenger);
  EXPECT_TRUE(mentions(why("head0"), "its start is not known"));
}

TEST_F(QueueHeads, AScavengerRespectsAHeadThatCouldNotEvictIt) {
  for (const bool may_evict : {true, false}) {
    BusyWorld world;
    world.add_nodes(1, 8);
    world.start(1, MakePod("running", 4));
    world.start(1, may_evict ? MakePod("head", 8) : MakePod("head", 8).polite());
    world.start(1, MakePod("scavenger", 4).scavenger());
    world.start(1, MakePod("later", 4));
    EXPECT_EQ(world.count_bound("scavenger"), may_evict ? 1 : 0);
    EXPECT_EQ(world.evicted(), "") << "later would take the head's GPUs";
    world.finish("running0");
    world.run(2s);
    EXPECT_EQ(world.count_bound("head"), 1);
  }
}

TEST_F(QueueHeads, UseStaysWhenAGangWaitsBehindAnotherSchedulersPod) {
  add_nodes(16, 8);
  add(MakePod("foreign", 1).foreign().on("n1"));
  start(16, MakePod("all", 8).in_gang("all", 16));
  // Each of these runs for 100 minutes, which fills four fifths of the cluster.
  for (int minute = 0; minute < 300; ++minute) {
    if (minute >= 100) remove(fmt::format("job{}-0", minute - 100));
    start(1, MakePod(fmt::format("job{}-", minute), 1));
    pass(59s);
  }
  EXPECT_EQ(count_bound("job"), 100);
}

}  // namespace
}  // namespace weft
