// The short cuts for long lines and large clusters give the answers of the long way.
#include <fmt/core.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Crowd : testing::Test, BusyWorld {};

TEST_F(Crowd, PodsThatAskTheSameStartInOrderAsFarAsTheCapacityGoes) {
  add_nodes(1, 8);
  start(1, MakePod("running", 5));
  start(1, MakePod("staying", 3));
  start(50, MakePod("p", 1));
  remove("running0");
  run();
  EXPECT_EQ(count_bound("p"), 5);
  EXPECT_EQ(pod("p4").node, "n1");
}

TEST(EquivalenceClass, OneThatDiffersIsNotHiddenByThoseAheadOfIt) {
  const std::map<std::string, MakePod> odd_ones = {
      {"by its size", MakePod("odd", 2).select("name", "n1").for_at_most(9h).cpus(0)},
      {"by its runtime", MakePod("odd", 2).select("name", "n1").for_at_most(1min).cpus(60)},
  };
  for (const auto& [how, odd] : odd_ones) {
    BusyWorld world;
    world.add_nodes(1, 8);
    world.start(1, MakePod("leaving", 4));
    world.start(1, MakePod("soon", 4).for_at_most(1h));
    world.start(1, MakePod("head", 6).cpus(10));
    world.start(20, MakePod("p", 2).select("name", "n1").for_at_most(9h).cpus(60));
    world.start(1, odd);
    world.remove("leaving0");
    world.run();
    EXPECT_EQ(world.count_bound("p"), 0) << how;
    EXPECT_EQ(world.count_bound("odd"), 1) << how;
  }
}

TEST_F(Crowd, AReservationAmongManyPodsIsForTheRackThatFreesUpSoonest) {
  constexpr int kNodes = 140;
  add_nodes(kNodes, 8, 2);
  for (int node = 1; node <= kNodes; ++node) {
    for (GpuIndex gpu = 0; gpu < 8; ++gpu) {
      // Every rack has a node that is free sooner, but only one has two that are free in 2 h.
      const Duration runtime = node % 2 == 0 && node != 78 ? 5h : node == 77 ? 2h : 1h;
      MakePod running = MakePod(fmt::format("r{}-{}", node, gpu), 1).for_at_most(runtime);
      running.terms.bound_at = now();
      add(running.on(fmt::format("n{}", node), {gpu}));
    }
  }
  const Time end = now() + 2h;
  for (int rank = 0; rank < 2; ++rank) {
    add(MakePod(fmt::format("g{}", rank), 8).in_gang("g", 2, rank).within("rack"));
  }
  run(3s);
  auto heads = scheduler().reservations().all(Reservation::Kind::queue_head);
  ASSERT_FALSE(heads.empty());
  EXPECT_EQ(heads.front().from, end);
  EXPECT_EQ(marked_nodes(), (std::set<std::string>{"n77", "n78"}));
}

TEST_F(Crowd, AnEventsNumbersAreCurrent) {
  add_nodes(500, 8);
  for (int i = 0; i < 4000; ++i) {
    const auto gpu = static_cast<GpuIndex>(i % 8);
    add(MakePod(fmt::format("r{}", i), 1).on(fmt::format("n{}", 1 + i / 8), {gpu}));
  }
  add(MakePod("early", 8));
  run(50ms);
  remove("r0");
  add(MakePod("late", 8));
  run(50ms);
  EXPECT_TRUE(mentions(why("late"), "; 1 GPU free"));
  remove("r8");
  pass(10s);
  EXPECT_TRUE(mentions(why("early"), "; 2 GPUs free"));
}

}  // namespace
}  // namespace weft
