// Limits, order between queues, and power.

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

struct Quota : testing::Test, BusyWorld {};

TEST_F(Quota, ALimitAppliesAtAdmissionOnly) {
  configure(with_queues({MakeQueue("q").limited(2)}));
  add_nodes(1, 8);
  start(4, MakePod("p", 1).in_queue("q"));
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_TRUE(
      mentions(why("p2"), "Asks for 1 GPU; queue q has a limit of 2 GPUs, and uses 2 GPUs."));
  remove("p0");
  run();
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_EQ(where("p3"), "OverQuota");

  configure(with_queues({MakeQueue("q").limited(1)}));
  run();
  EXPECT_EQ(evicted(), "");
  configure(with_queues({MakeQueue("q").limited(3)}));
  run();
  EXPECT_EQ(count_bound("p"), 3);
}

TEST_F(Quota, TheBindingRecordsTheQueue) {
  configure(with_queues({MakeQueue("q").limited(1), MakeQueue("other")}));
  add_nodes(1, 8);
  start(2, MakePod("p", 1).in_queue("q"));
  edit("p0", [](PodSpec& pod) { pod.membership.queue.name = "other"; });
  restart();
  run();
  EXPECT_EQ(where("p1"), "OverQuota");
}

TEST_F(Quota, APodWaitsForItsQueueToBeDefined) {
  add_nodes(1, 8);
  start(1, MakePod("p", 1).in_queue("q"));
  EXPECT_EQ(why("p0"), R"(weft.scheduler/queue: there is no queue "q".)");
  configure(with_queues({MakeQueue("q")}));
  run();
  EXPECT_EQ(count_bound("p"), 1);
}

TEST_F(Quota, AModelsLimitSendsWorkToOtherModels) {
  configure(with_queues({MakeQueue("q").limited(8, "gpu/H100")}));
  for (const std::string name : {"a1", "a2"}) add(MakeNode(name, 8).model("NVIDIA-H100-80GB"));
  for (const std::string name : {"b1", "b2"}) add(MakeNode(name, 8).model("NVIDIA-A100"));
  start(2, MakePod("g", 8).in_gang("g", 2).in_queue("q"));
  start(2, MakePod("p", 8).in_queue("q"));
  EXPECT_EQ(count_bound(""), 3);
  EXPECT_TRUE(mentions(why("p1"), "queue q has a limit of 8 H100 GPUs, and uses 8 H100 GPUs."));
}

TEST_F(Quota, WhatCannotBeEvictedCannotBorrow) {
  add_nodes(1, 8);
  start(1, MakePod("anywhere", 1).non_preemptible());
  EXPECT_EQ(count_bound("anywhere"), 1);
  configure(with_queues({MakeQueue("q").promised(2)}));
  start(3, MakePod("p", 1).in_queue("q").non_preemptible());
  start(1, MakePod("nowhere", 1).non_preemptible());
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_TRUE(mentions(why("p2"), "is not preemptible, so it cannot borrow"));
  EXPECT_EQ(where("nowhere0"), "OverQuota");
}

TEST_F(Quota, ALostMembersQuotaIsKeptWithItsReservation) {
  configure(with_queues({MakeQueue("q").limited(2)}));
  add_nodes(1, 8);
  start(2, MakePod("g", 1).in_gang("g", 2).in_queue("q").controlled());
  start(1, MakePod("lone", 1).in_queue("q"));
  remove("g1");
  run();
  EXPECT_EQ(where("lone0"), "OverQuota");
  start(1, MakePod("g-again", 1).in_gang("g", 2).in_queue("q").controlled());
  EXPECT_EQ(count_bound("g"), 2);
}

TEST_F(Quota, GuaranteesComeFirstAndThenWeights) {
  configure(with_queues(
      {MakeQueue("a"), MakeQueue("b").weighing(3), MakeQueue("c").promised(4).weighing(0)}));
  start(12, MakePod("a", 1).in_queue("a").with_priority(9));
  start(12, MakePod("b", 1).in_queue("b"));
  start(12, MakePod("c", 1).in_queue("c"));
  add_nodes(1, 12);
  run();
  EXPECT_EQ(std::tuple(count_bound("a"), count_bound("b"), count_bound("c")), std::tuple(2, 6, 4));
}

TEST_F(Quota, APowerBudgetSendsWorkToOtherRacks) {
  configure({.power = {{"rack", "", 1200}, {"rack", "r1", 2400}}, .models = {{"H100", 100}}});
  for (int i = 0; i < 6; ++i) {
    add(MakeNode("n" + std::to_string(i), 8)
            .model("H100")
            .label("rack", "r" + std::to_string(i / 3)));
  }
  start(2, MakePod("g", 8).in_gang("g", 2).within("rack"));
  EXPECT_EQ(pod("g0").node + pod("g1").node, "n3n4");
  start(3, MakePod("p", 8));
  EXPECT_EQ(count_bound("p"), 2);
  EXPECT_EQ(where("p2"), "PowerBudget");
  EXPECT_TRUE(mentions(
      why("p2"),
      "in rack r0 it would draw 800 W, the GPUs in use draw 800 W, and the budget is 1200 W"));
  start(1, MakePod("urgent", 8).with_priority(1));
  EXPECT_EQ(count_bound("urgent"), 1);
  EXPECT_EQ(count_bound(""), 4);
}

TEST_F(Quota, WarnsOfSettingsThatDoNotSuitTheNodes) {
  add_nodes(1, 8);
  Settings changed = with_queues({MakeQueue("q").promised(16)});
  changed.power = {{"rack", "", 1}, {"row", "", 1}};
  run();
  configure(changed);
  run();
  ASSERT_EQ(events().size(), 3U);
  EXPECT_EQ(events()[0].reason, "GuaranteesShrunk");
  EXPECT_TRUE(mentions(events()[1].text, R"("row" is neither a level nor a label)"));
  EXPECT_TRUE(mentions(events()[2].text, "count as 0 W"));
}

TEST_F(Quota, TheLedgerCountsAnOutageOnceForWhatStillRuns) {
  MakeQueue queue = MakeQueue("q").promised(1);
  queue.cost_center = "the queue's";
  settings = with_queues({queue});
  settings.models = {{"H100", 500, 2}};
  configure(settings);
  add(MakeNode("n1", 8).model("H100"));
  MakePod wanted = MakePod("p", 4).in_queue("q");
  wanted.terms.cost_center = "the pod's";
  start(1, wanted);
  pass(1h);
  ledger = *scheduler().take_ledger_changes(now());
  pass(1h);
  restart();
  pass(1h);
  const LedgerRow row = scheduler().take_ledger_changes(now())->pages.begin()->second.at(0);
  EXPECT_EQ(row.key, (LedgerKey{"q", "default", "the queue's", "H100"}));
  EXPECT_NEAR(row.guaranteed_gpu_hours, 3, 0.01);
  EXPECT_NEAR(row.borrowed_gpu_hours, 9, 0.01);
  EXPECT_NEAR(row.cost, 24, 0.01);
  EXPECT_NEAR(row.kwh, 6, 0.01);
}

int gpus_waiting(const World& world, const std::string& prefix) {
  std::int64_t gpus = 0;
  for (const auto& [uid, pod] : world.pods()) {
    if (uid.starts_with(prefix) && pod.node.empty()) gpus += pod.request.resources.gpus;
  }
  return static_cast<int>(gpus);
}

// Each queue always has jobs waiting, of `gpus` in pods of up to 8.
double ratio_of_gpu_hours(int light_gpus, int heavy_gpus, unsigned seed) {
  Random random(seed);
  BusyWorld world;
  world.configure(with_queues({MakeQueue("light"), MakeQueue("heavy").weighing(3)}));
  world.add_nodes(4, 8);
  std::map<std::string, int> minutes_left;
  std::map<std::string, double> used;
  for (int tick = 0, jobs = 0; tick < 48 * 4; ++tick) {
    for (const auto& [queue, gpus] : {std::pair("light", light_gpus), {"heavy", heavy_gpus}}) {
      for (int waiting = gpus_waiting(world, queue); waiting < 32; waiting += gpus) {
        const std::string job = queue + std::to_string(++jobs);
        const int minutes = 15 * pick(random, 1, 8);
        for (int member = 0; member * 8 < gpus; ++member) {
          MakePod pod =
              MakePod(job + '-' + std::to_string(member), std::min(gpus, 8)).in_queue(queue);
          world.add(gpus > 8 ? pod.in_gang(job, gpus / 8) : pod);
          minutes_left[pod.ref.uid] = minutes;
        }
      }
    }
    world.run(400ms);
    world.jump(15min);
    for (const auto& [uid, pod] : std::map(world.pods())) {
      if (pod.node.empty()) continue;
      used[pod.terms.queue] += static_cast<double>(pod.request.resources.gpus);
      minutes_left[uid] -= 15;
      if (minutes_left[uid] <= 0) world.remove(uid);
    }
  }
  return used["heavy"] / used["light"];
}

TEST(FairShare, FollowsTheWeightsOverTwoDays) {
  for (const auto& [light, heavy] : {std::pair(1, 1), {1, 8}, {8, 1}, {2, 16}, {16, 4}}) {
    const double ratio = ratio_of_gpu_hours(light, heavy, 1);
    RecordProperty(fmt::format("jobs_of_{}_and_{}", light, heavy), fmt::format("{:.3f}", ratio));
    EXPECT_NEAR(ratio, 3, 0.15) << "jobs of " << light << " and " << heavy << " GPUs";
  }
}

}  // namespace
}  // namespace weft
