// Which borrowers a guaranteed pod evicts, and how it goes on when that fails.
#include <gtest/gtest.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Reclaim : testing::Test, BusyWorld {
  static MakePod guaranteed(int gpus) { return MakePod("a", gpus).in_queue("a"); }
};

TEST_F(Reclaim, ChoosesItsVictims) {
  struct Case {
    std::string name;
    int guarantee_of_b;
    std::vector<PodSpec> running;  // On two nodes of 8 GPUs.
    int gpus;
    std::string victims;
  };
  const auto on = [](const std::string& node, const std::string& name, int gpus, int priority = 0) {
    return MakePod(name, gpus).in_queue(name.substr(0, 1)).with_priority(priority).on(node);
  };
  const std::vector<Case> cases = {
      {"wholly borrowed work before partly borrowed",
       4,
       {on("n1", "b1", 8), on("n2", "c1", 8, 9)},
       8,
       "c1"},
      {"partly borrowed work before its own",
       4,
       {on("n1", "b1", 8, 9), on("n2", "a1", 8, -1)},
       8,
       "b1"},
      {"a scavenger before any borrower",
       0,
       {on("n1", "b1", 8), on("n2", "c1", 8, 9).scavenger()},
       8,
       "c1"},
      {"never a queue at its guarantee", 16, {on("n1", "b1", 8), on("n2", "b2", 8)}, 8, ""},
      {"the largest victim last, while its queue still borrows",
       13,
       {on("n1", "b1", 6), on("n1", "b2", 2, 1), on("n2", "b3", 8).non_preemptible()},
       8,
       "b2 b1"},
      {"not two victims if the first ends the borrowing",
       12,
       {on("n1", "b1", 4), on("n1", "b2", 4), on("n2", "b3", 8).non_preemptible()},
       8,
       ""},
      {"what a scavenger uses does not make its queue a borrower",
       8,
       {on("n1", "b1", 8), on("n2", "b2", 4).scavenger(), on("n2", "c1", 4).non_preemptible()},
       8,
       ""}};
  for (const Case& each : cases) {
    BusyWorld world;
    // The guarantees come last, since they would not have admitted every non-preemptible pod.
    world.configure(with_queues({MakeQueue("a"), MakeQueue("b"), MakeQueue("c")}));
    world.add_nodes(2, 8);
    for (const PodSpec& pod : each.running) world.add(pod);
    world.run();
    world.configure(with_queues({MakeQueue("a").promised(16),
                                 MakeQueue("b").promised(each.guarantee_of_b), MakeQueue("c")}));
    world.start(1, guaranteed(each.gpus));
    world.run(2s);
    EXPECT_EQ(world.evicted(), each.victims) << each.name;
    EXPECT_EQ(world.count_bound("a0"), each.victims.empty() ? 0 : 1) << each.name;
  }
}

TEST_F(Reclaim, DoesNotSpendWhatAQueueBorrowedOnTheWrongNode) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b").promised(4), MakeQueue("c")}));
  add_nodes(3, 4);
  add(MakePod("cheap", 4).in_queue("b").on("n1"));
  for (const std::string node : {"n2", "n3"}) {
    add(MakePod("b-" + node, 1).in_queue("b").with_priority(1).on(node));
    add(MakePod("c-" + node, 3).in_queue("c").on(node));
  }
  add(PdbSpec{"pdb", "default", "pdb", {{{"guarded", Requirement::Operator::exists}}}, 2});
  for (const std::string uid : {"cheap", "b-n2", "b-n3"}) {
    edit(uid, [](PodSpec& pod) { pod.membership.labels["guarded"] = ""; });
  }
  // The cheapest node takes two victims under the budget, which leaves none for a second node.
  add(MakePod("also", 0).cpus(64).in_queue("c").label("guarded").on("n1"));
  start(2, guaranteed(4).cpus(1).in_gang("a", 2));
  run(3s);
  EXPECT_EQ(count_bound("a0") + count_bound("a1"), 2);
  EXPECT_EQ(count_bound("cheap"), 1);
}

TEST_F(Reclaim, IsAvoidedByPlacingAPodOnTheModelThatItIsGuaranteed) {
  configure(with_queues({MakeQueue("a").promised(8, "gpu/H100")}));
  add(MakeNode("a100", 8).model("A100"));
  add(MakeNode("h100", 8).model("H100"));
  start(2, guaranteed(8));
  EXPECT_EQ(pod("a0").node + ' ' + pod("a1").node, "h100 a100");
}

TEST_F(Reclaim, WorkLostIsTheTimeThatAPodHasRun) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b")}));
  add_nodes(2, 8);
  start(1, MakePod("pulling", 8).in_queue("b"));
  pass(1h);
  start(1, MakePod("working", 8).in_queue("b"));
  pass(10min);
  edit("pulling0", [this](PodSpec& pod) { pod.running_since = now() - 1min; });
  start(1, guaranteed(8));
  EXPECT_EQ(evicted(), "pulling0");
}

TEST_F(Reclaim, TakesOtherVictimsWhenOneSticks) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b")}));
  add_nodes(2, 8);
  stops_in = [](const PodSpec& pod) { return pod.ref.name == "stuck0" ? Duration(100h) : 1s; };
  start(1, MakePod("stuck", 8).in_queue("b"));
  start(1, MakePod("other", 8).in_queue("b").with_priority(1));
  start(1, guaranteed(8));
  pass(2min);
  EXPECT_EQ(evicted(), "stuck0 other0");
  EXPECT_EQ(count_bound("a0"), 1);
}

TEST_F(Reclaim, AStuckMemberDoesNotProtectItsGang) {
  configure(with_queues({MakeQueue("a").promised(8), MakeQueue("b")}));
  add_nodes(2, 8);
  stops_in = [](const PodSpec& pod) { return pod.ref.name == "b0" ? Duration(100h) : 1s; };
  start(2, MakePod("b", 8).in_gang("b", 2).in_queue("b"));
  terminate("b0");
  pass(5min);
  start(1, guaranteed(8));
  run(3s);
  EXPECT_EQ(count_bound("a0"), 1);
}

TEST_F(Reclaim, NamesMinRuntimeOnlyIfThatIsWhatBlocksIt) {
  configure(with_queues(
      {MakeQueue("a").promised(8), MakeQueue("b").safe_for(1h), MakeQueue("c").promised(4)}));
  add_nodes(1, 8);
  start(1, MakePod("young", 4).in_queue("b"));
  start(1, MakePod("within", 4).in_queue("c"));
  start(1, guaranteed(8));
  start(1, MakePod("half", 4).in_queue("a").with_priority(1));
  pass(10s);
  EXPECT_TRUE(
      mentions(why("a0"), "which has 8 GPUs left of 8 GPUs, but evicting borrowers would not"));
  EXPECT_TRUE(mentions(why("half0"), "minRuntime, which ends by 1970-01-01T02:00:00Z"));
}

}  // namespace
}  // namespace weft
