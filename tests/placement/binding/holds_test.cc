#include "placement/explain/cluster_stats.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

struct Holds : testing::Test, World {};

TEST_F(Holds, GoByPriorityThenAge) {
  add(MakeNode("n1", 1));
  add(MakePod("first", 1));
  run();
  add(MakePod("z-old", 1));
  add(MakePod("a-young", 1));
  add(MakePod("urgent", 1).with_priority(10));
  std::string running = "first";
  for (const std::string next : {"urgent", "z-old", "a-young"}) {
    finish(running);
    run();
    EXPECT_EQ(where(running = next), "n1:0");
  }
}

TEST_F(Holds, AreNominatedAndEndByThemselves) {
  kube_scheduler_runs = false;
  add(MakeNode("n1", 1));
  add(MakePod("a", 1));
  run();
  EXPECT_EQ(pod("a").nominated_node, "n1");
  run(kHold);
  EXPECT_EQ(pod("a").nominated_node, "");
  EXPECT_EQ(scheduler().stats().free_gpus, 1);
  EXPECT_TRUE(mentions(why("a"), "kube-scheduler did not schedule it there"));

  kube_scheduler_runs = true;
  run();
  EXPECT_EQ(where("a"), "n1:0") << "a pod that turns up does not sit out its back-off";
}

TEST_F(Holds, OfAPodThatKubeSchedulerRefusesAreShortAndUnnominated) {
  feasible = [](const PodSpec& each, auto&) { return !each.ref.uid.starts_with("stuck"); };
  add(MakeNode("n1", 1));
  add(MakePod("stuck", 1));
  for (int i = 0; i < 30; ++i) add(MakePod("stuck-" + std::to_string(i), 1));
  add(MakePod("fine", 1));
  run(5s);
  EXPECT_EQ(pod("stuck").nominated_node, "");
  run(kShortHold);
  EXPECT_EQ(where("fine"), "n1:0");
}

TEST_F(Holds, MoveWhenKubeSchedulerRejectsTheNode) {
  feasible = [](auto&, const std::string& node) { return node == "n3"; };
  for (const std::string name : {"n1", "n2", "n3"}) add(MakeNode(name, 1));
  add(MakePod("a", 1));
  run();
  EXPECT_EQ(where("a"), "n3:0");
}

TEST_F(Holds, ComeBackToARejectedNodeOnceItIsOffered) {
  feasible = [](auto&, const std::string& node) { return node == "small"; };
  add(MakeNode("large", 2));
  add(MakeNode("small", 1));
  add(MakePod("a", 2));
  run();
  EXPECT_TRUE(mentions(why("a"), "1 node with free capacity, but rejected by kube-scheduler"));
  run(1min);
  feasible = [](auto&, auto&) { return true; };
  add(MakeNode("small", 1));  // Any change wakes kube-scheduler.
  run();
  EXPECT_EQ(where("a"), "large:0,1");
}

TEST_F(Holds, GiveWayToWhatHappensOnTheNode) {
  const std::map<std::string, std::function<void(World&)>> changes = {
      {"cordoned",
       [](World& world) { world.add(MakeNode("n1", 1).taint(std::string(kCordonTaint))); }},
      {"deleted", [](World& world) { world.remove_node("n1"); }},
      {"taken by another scheduler",
       [](World& world) { world.add(MakePod("other", 1).foreign().on("n1")); }},
      {"left out by the settings",
       [](World& world) { world.configure({.node_selector = {{"pool", "gpu"}}}); }},
  };
  for (const auto& [name, change] : changes) {
    World world;
    world.kube_scheduler_runs = false;
    world.add(MakeNode("n1", 1));
    world.add(MakeNode("n2", 1).label("pool", "gpu"));
    world.add(MakePod("a", 1));
    world.run();
    ASSERT_EQ(world.pod("a").nominated_node, "n1");
    change(world);
    world.run();
    EXPECT_EQ(world.pod("a").nominated_node, "n2") << name;
  }
}

TEST_F(Holds, AreNotTakenByGatedOrInvalidPods) {
  add(MakeNode("n1", 2));
  for (const std::string name : {"gated", "invalid"}) {
    PodSpec held_back = MakePod(name, 1);
    held_back.gated = name == "gated";
    held_back.invalid = name == "invalid" ? "some-key: bad" : "";
    add(held_back);
  }
  run();
  EXPECT_EQ(where("gated") + '/' + where("invalid"), "/Invalid");
  EXPECT_EQ(scheduler().stats().free_gpus, 2);
  edit("gated", [](PodSpec& each) { each.gated = false; });
  edit("invalid", [](PodSpec& each) { each.invalid.clear(); });
  run();
  EXPECT_EQ(where("gated") + '/' + where("invalid"), "n1:0/n1:1");
}

TEST_F(Holds, BindOnlyWhatFilterPassed) {
  kube_scheduler_runs = false;
  add(MakeNode("n1", 1));
  add(MakeNode("n2", 1));
  add(MakePod("a", 1));
  run();
  scheduler().bind(Ticket{1}, "a", "n1", now());
  ASSERT_EQ(
      scheduler().filter({.uid = "a", .offered = {"n2", "n1"}}, now()).value_or(Verdict()).node,
      "n1");
  scheduler().bind(Ticket{2}, "a", "n2", now());
  scheduler().bind(Ticket{3}, "nobody", "n1", now());
  run();
  ASSERT_EQ(answers().size(), 3U);
  for (const BindAnswer& answer : answers()) {
    EXPECT_TRUE(mentions(answer.error, "filter has not passed"));
  }
  EXPECT_EQ(pod("a").node, "");
}

TEST_F(Holds, AWaitingPodCostsFewWrites) {
  add(MakeNode("n1", 64));
  add(MakePod("big", 64).select("no", "such"));
  for (int i = 0; i < 300; ++i) {
    add(MakeNode("n1", 1 + i % 60).label("no", "such"));
    run(2s);
  }
  EXPECT_EQ(writes(), 0);
  EXPECT_GE(events().size(), 2U);
  EXPECT_LE(events().size(), 10U);
}

}  // namespace
}  // namespace weft
