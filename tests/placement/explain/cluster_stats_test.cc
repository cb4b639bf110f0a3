#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/builders.h"
#include "tests/support/world.h"

namespace weft {
namespace {

std::string tally_of(World& world) {
  world.run();
  const GpuTally gpus = world.scheduler().stats().domains.front().gpus;
  return fmt::format("{} allocated, {} free, {} stranded, {} tainted, {} failed", gpus.allocated,
                     gpus.free, gpus.stranded, gpus.tainted, gpus.failed);
}

TEST(GpuTallies, PodsThatFitNoEmptyNodeStrandNothing) {
  World world;
  world.add(MakeNode("n1", 8));
  world.add(MakePod("daemon", 0).cpus(1).foreign().on("n1"));
  for (int i = 0; i < 3; ++i) {
    world.add(MakePod(fmt::format("wide-{}", i), 16));
    world.add(MakePod(fmt::format("all-cpus-{}", i), 1).cpus(64));
  }
  EXPECT_EQ(tally_of(world), "0 allocated, 8 free, 0 stranded, 0 tainted, 0 failed");
  world.add(MakePod("hog", 0).cpus(60).foreign().on("n1"));
  EXPECT_EQ(tally_of(world), "0 allocated, 0 free, 8 stranded, 0 tainted, 0 failed");
}

TEST(GpuTallies, ATaintStrandsGpusUnlessMostPodsTolerateIt) {
  World world;
  world.add(MakeNode("n1", 8).taint("sku").taint("nvidia.com/gpu").taint("x", "PreferNoSchedule"));
  world.add(MakeNode("n2", 4).taint("sku").taint("repair"));
  EXPECT_EQ(tally_of(world), "0 allocated, 8 free, 4 stranded, 4 tainted, 0 failed");
  world.add(MakePod("a", 1).tolerate("sku").tolerate("nvidia.com/gpu"));
  EXPECT_EQ(tally_of(world), "1 allocated, 7 free, 4 stranded, 4 tainted, 0 failed");
  for (const char* name : {"b", "c"}) world.add(MakePod(name, 1).tolerate(""));
  EXPECT_EQ(tally_of(world), "3 allocated, 9 free, 0 stranded, 0 tainted, 0 failed");
}

TEST(GpuTallies, APodOnAFailedGpuTakesNoHealthyOne) {
  World world;
  Topology hurt = Topology::alike(8);
  hurt.gpus[0].healthy = false;
  world.add(MakeNode("n1", 8).wired(hurt));
  world.add(MakePod("a", 1).on("n1", {0}));
  EXPECT_EQ(tally_of(world), "0 allocated, 7 free, 0 stranded, 0 tainted, 1 failed");
}

TEST(GpuTallies, ReservedCapacityDrawsNoMorePowerThanTheNodeHasGpus) {
  World world;
  world.configure({.models = {{.match = "H100", .watts = 700}}});
  world.add(MakeNode("n1", 8).model("H100"));
  for (int i = 0; i < 8; ++i) {
    world.add(MakePod(fmt::format("g-{}", i), 1).in_gang("g", 8, i).controlled());
  }
  world.run();
  world.remove("g-7");
  world.run();
  // The figure is taken before the scheduler can give the reservation up.
  world.scheduler().upsert_pod(MakePod("intruder", 1).foreign().on("n1"), world.now());
  ASSERT_EQ(world.scheduler().cluster().nodes()[0].usage.resources().gpus, 9);
  EXPECT_EQ(world.scheduler().stats().domains.front().gpus.watts, 8 * 700);
}

TEST(Bypassing, IsRecordedWithItsQueueAndNotCharged) {
  World world;
  Settings settings = with_queues({MakeQueue("top").open_to("team").promised(2),
                                   MakeQueue("kid").under("top").promised(2), MakeQueue("open")});
  settings.node_selector = {{"pool", "gpu"}};
  world.configure(settings);
  world.add(MakeNode("n1", 16).label("pool", "gpu"));
  world.add(MakeNode("elsewhere", 8));
  world.add(MakePod("sneak", 4).foreign().in_namespace("team").on("n1"));
  world.add(MakePod("named", 2).foreign().label("weft.scheduler/queue", "open").on("n1"));
  world.add(MakePod("no-gpu", 0).foreign().in_namespace("team").on("n1"));
  world.add(MakePod("no-queue", 1).foreign().in_namespace("system").on("n1"));
  world.add(MakePod("not-ours", 8).foreign().in_namespace("team").on("elsewhere"));
  world.add(MakePod("honest", 2).in_namespace("team"));
  world.pass(1h);

  const ClusterStats stats = world.scheduler().stats();
  EXPECT_EQ(stats.bypassing_gpus,
            (decltype(stats.bypassing_gpus){{{"default", "open"}, 2}, {{"team", "kid"}, 4}}));
  const auto top = std::ranges::find(stats.queues, "top", &QueueStats::name);
  EXPECT_EQ(std::pair(top->bypassing_gpus, top->resources[0].used), std::pair(4.0, 2.0));
  EXPECT_EQ(stats.domains.front().gpus.bypassing, 6);

  EXPECT_EQ(world.scheduler().accounting().ledger().gpus_in_use("kid"), 2);

  world.remove("sneak");
  world.pass(1h);
  EXPECT_EQ(world.scheduler().stats().bypassing_gpus.size(), 1);
  const LedgerCopy ledger = world.scheduler().take_ledger_changes(world.now()).value();
  const std::vector<LedgerRow>& rows = ledger.pages.begin()->second;
  const auto row = std::ranges::find(rows, LedgerKey{"kid", "team"}, &LedgerRow::key);
  ASSERT_NE(row, rows.end());
  EXPECT_NEAR(row->bypassing_gpu_hours, 4, 0.01);
  EXPECT_NEAR(row->guaranteed_gpu_hours, 4, 0.01);
  EXPECT_EQ(row->borrowed_gpu_hours, 0);
  // No budget counts those hours.
  EXPECT_NEAR(world.scheduler().accounting().ledger().gpu_hours_since("kid", {}, world.now()), 4,
              0.01);
}

}  // namespace
}  // namespace weft
