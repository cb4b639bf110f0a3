// Preemption and reservations on clusters with several models, stuck pods and other schedulers'
// pods.
#include <gtest/gtest.h>

#include "tests/support/busy_world.h"

namespace weft {
namespace {

struct Untidy : testing::Test, BusyWorld {
  void let_stick(const std::string& prefix) {
    stops_in = [prefix](const PodSpec& pod) {
      return pod.ref.name.starts_with(prefix) ? Duration(100h) : 1s;
    };
  }
  std::ptrdiff_t count_heads() {
    return std::ranges::distance(scheduler().reservations().all(Reservation::Kind::queue_head));
  }
};

TEST_F(Untidy, AnElasticGangIsReclaimedThoughOneMemberWouldEndItsBorrowing) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b").promised(6)}));
  add_nodes(1, 8);
  start(4, MakePod("b", 2).in_gang("b", 1).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  run(3s);
  EXPECT_EQ(evicted(), "b3 b2");
  EXPECT_EQ(count_bound("a0"), 1);
}

TEST_F(Untidy, AnElasticGangLeavesAnotherItsGuaranteedMinimum) {
  configure(with_queues({MakeQueue("a").promised(6), MakeQueue("b").promised(6)}));
  add_nodes(1, 8);
  start(4, MakePod("b", 2).in_gang("b", 3).in_queue("b"));
  start(4, MakePod("a", 2).in_gang("a", 3).in_queue("a"));
  run(3s);
  EXPECT_EQ(evicted(), "") << "each would reclaim, grow past its guarantee, and be reclaimed";
}

TEST_F(Untidy, NoPodIsPreemptedForAGangThatAWaitingQueueWouldReclaim) {
  Settings unreserved = with_queues({MakeQueue("a").promised(3), MakeQueue("b").promised(3)});
  unreserved.reservation_timeout = 0s;
  configure(unreserved);
  add_nodes(1, 4);
  start(1, MakePod("low", 3).in_queue("a"));
  start(1, MakePod("rival", 3).in_queue("b"));
  start(1, MakePod("high", 4).in_queue("a").with_priority(1));
  run(3s);
  EXPECT_EQ(evicted(), "");
  EXPECT_NE(why("high0").find("which waiting work of queue b would reclaim"), std::string::npos)
      << why("high0");

  remove("rival0");
  pass(40s);
  EXPECT_EQ(evicted(), "low0");
  EXPECT_EQ(count_bound("high0"), 1);
}

TEST_F(Untidy, ALargeVictimFreesQuotaWhereASmallOneWouldEndTheBorrowing) {
  configure(with_queues({MakeQueue("p").limited(8), MakeQueue("a").under("p").promised(4),
                         MakeQueue("b").under("p").promised(7)}));
  add_nodes(2, 8);
  start(1, MakePod("small", 1).in_queue("b"));
  start(1, MakePod("large", 7).in_queue("b"));
  start(1, MakePod("a", 4).in_queue("a"));
  run(3s);
  EXPECT_EQ(evicted(), "large0");
  EXPECT_EQ(count_bound("a0"), 1);
}

TEST_F(Untidy, AVictimThatFreesQuotaAndCapacityOfAnotherModelGoesAlone) {
  configure(with_queues({MakeQueue("a").promised(4, "gpu/A100").limited(4), MakeQueue("b")}));
  add(MakeNode("n1", 4).model("A100"));
  add(MakeNode("n2", 4).model("H100"));
  add(MakePod("borrower", 4).in_queue("b").on("n1"));
  add(MakePod("scavenger", 4).in_queue("a").scavenger().on("n2"));
  start(1, MakePod("a", 4).in_queue("a"));
  run(3s);
  EXPECT_EQ(evicted(), "scavenger");
}

TEST_F(Untidy, AGangDoesNotCountOnItsOwnStuckMember) {
  add_nodes(2, 4);
  let_stick("g");
  start(1, MakePod("low", 4));
  start(1, MakePod("g", 4).in_gang("g", 1).with_priority(1));
  terminate("g0");
  pass(5min);
  start(1, MakePod("next", 4).in_gang("g", 1).with_priority(1));
  run(5s);
  EXPECT_EQ(count_bound("next"), 1);
}

TEST_F(Untidy, AGangThatNeedsOneRackFindsTheOneThatItsLimitOfAModelAllows) {
  configure(with_queues({MakeQueue("a").limited(11).limited(3, "gpu/H100")}));
  for (const std::string name : {"n1", "n2"}) {
    add(MakeNode(name, 4).model("H100").label("rack", "0"));
  }
  add(MakeNode("n3", 4).model("A100").label("rack", "0"));
  for (const std::string name : {"n4", "n5", "n6", "n7"}) {
    add(MakeNode(name, 4).model(name < "n6" ? "A100" : "H100").label("rack", "1"));
  }
  start(4, MakePod("g", 2).in_gang("g", 4).within("rack").in_queue("a"));
  EXPECT_EQ(count_bound("g"), 4);
}

TEST_F(Untidy, APreemptorDoesNotEvictForAHeadThatWaitsForQuota) {
  configure(with_queues({MakeQueue("a").limited(10)}));
  add_nodes(3, 8);
  start(1, MakePod("awaited", 4).in_queue("a").with_priority(2).for_at_most(1h));
  start(6, MakePod("low", 1).in_queue("a"));
  start(1, MakePod("head", 4).in_queue("a").with_priority(2).polite());
  start(1, MakePod("second", 1).in_queue("a").with_priority(1));
  run(5s);
  EXPECT_EQ(count_bound("second"), 1);
  EXPECT_EQ(count_bound("low"), 5);
}

TEST_F(Untidy, AShareIsNotSparedWhereAnotherSchedulersPodNeedsItsGpu) {
  add(MakeNode("n1", 4).offers(kGpuPercent, 400));
  add(MakePod("foreign", 1).foreign().on("n1"));
  start(1, MakePod("share", 0).asks(kGpuPercent, 25));
  start(1, MakePod("high", 3).with_priority(1));
  run(3s);
  EXPECT_EQ(count_bound("high"), 1);
}

TEST_F(Untidy, AHeadStopsWaitingForAnotherSchedulersPodOnceItIsStuck) {
  add_nodes(1, 4);
  let_stick("foreign");
  add(MakePod("foreign", 1).foreign().on("n1"));
  start(1, MakePod("endless", 1));
  terminate("foreign");
  start(1, MakePod("big", 4));
  EXPECT_EQ(count_heads(), 1);
  pass(2min);
  EXPECT_EQ(count_heads(), 0);
}

TEST_F(Untidy, AGangOnTwoModelsStaysWithinItsParentsGuarantee) {
  configure(
      with_queues({MakeQueue("p"), MakeQueue("a").under("p").promised(2, "gpu/A100"),
                   MakeQueue("b").under("p").promised(4).promised(4, "gpu/H100"), MakeQueue("c")}));
  add(MakeNode("n1", 4).model("A100"));
  add(MakeNode("n2", 4).model("H100"));
  start(2, MakePod("c", 4).in_queue("c"));
  start(2, MakePod("a", 4).in_gang("a", 2).in_queue("a"));
  run(3s);
  EXPECT_EQ(evicted(), "");
}

TEST_F(Untidy, AMemberOnADeletedNodeDoesNotTakeItsQuotaBackFromAPreemptor) {
  configure(with_queues({MakeQueue("a").promised(8).limited(8), MakeQueue("b")}));
  add_nodes(3, 4);
  stops_in = [](auto&) { return 5s; };
  start(2, MakePod("g", 4).in_gang("g", 2).in_queue("a").controlled());
  start(1, MakePod("borrower", 4).in_queue("b"));
  start(1, MakePod("next", 4).in_queue("a"));
  remove_node(pod("g1").node);
  run(2s);
  remove("g1");
  run(10s);
  EXPECT_EQ(evicted(), "borrower0");
  EXPECT_EQ(count_bound("next"), 1);
}

TEST_F(Untidy, AHeadThatIsFarOffLeavesPrecedenceToTheNextGangOfItsQueue) {
  Settings chosen = with_queues({MakeQueue("a")});
  chosen.max_wait = 1min;
  configure(chosen);
  add_nodes(2, 4);
  start(1, MakePod("long", 4).in_queue("a").for_at_most(30 * 24h));
  start(1, MakePod("endless", 1));
  start(2, MakePod("all", 4).in_gang("all", 2).in_queue("a"));
  start(1, MakePod("next", 4).in_queue("a"));
  pass(5min);
  EXPECT_EQ(std::ranges::count_if(scheduler().reservations().all(Reservation::Kind::queue_head),
                                  &Reservation::has_precedence),
            2);
}

// Each small pod outlives maxWait, so the next one is overdue by the time that a GPU is free.
TEST_F(Untidy, BetweenGangsWithPrecedenceTheOlderGoesFirst) {
  Settings chosen = with_queues({MakeQueue("a").weighing(0), MakeQueue("b")});
  chosen.max_wait = 1min;
  configure(chosen);
  add_nodes(1, 2);
  start(2, MakePod("first", 1).in_queue("b"));
  start(1, MakePod("big", 2).in_queue("a"));
  start(2, MakePod("later", 1).in_queue("b"));
  for (const std::string uid : {"first0", "first1"}) {
    pass(5min);
    finish(uid);
  }
  run();
  EXPECT_EQ(count_bound("big"), 1);
}

TEST_F(Untidy, ASlowerLeaderStillEvictsAPodThatAFasterOneBound) {
  add_nodes(1, 4);
  start(1, MakePod("low", 4));
  skew = -10min;
  restart();
  start(1, MakePod("high", 4).with_priority(1));
  run(5s);
  EXPECT_EQ(evicted(), "low0");
}

TEST_F(Untidy, ASlowClockDelaysNeitherAFirmReservationNorGivingUpOnAStuckPod) {
  Settings chosen = with_queues({MakeQueue("a").limited(8)});
  chosen.max_wait = 1min;
  configure(chosen);
  add_nodes(3, 4);
  let_stick("stuck");
  start(1, MakePod("stuck", 4).in_queue("a"));
  start(1, MakePod("endless", 4).in_queue("a"));
  terminate("stuck0");
  skew = -10min;
  restart();
  start(2, MakePod("next", 4).in_queue("a"));
  pass(2min);
  EXPECT_EQ(count_bound("next"), 1);
  ASSERT_EQ(count_heads(), 1);
  EXPECT_TRUE(scheduler().reservations().all(Reservation::Kind::queue_head).front().is_firm);
}

}  // namespace
}  // namespace weft
