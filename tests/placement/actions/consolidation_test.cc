// Moving pods so that a waiting job starts.
#include "tests/placement/actions/preemption_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Consolidating : Preempting {
  static MakePod replica(const std::string& name, int gpus = 1) {
    return MakePod(name, gpus).service().movable("web");
  }
  // Starts the pod on that node, as if weft had put it there.
  void run_on(const std::string& node, MakePod pod) {
    add(pod.prefer(node, 1));
    run();
    ASSERT_EQ(this->pod(pod.ref.uid).node, node);
  }
  void add_named_nodes(int count) {
    for (int i = 1; i <= count; ++i) {
      const std::string name = "n" + std::to_string(i);
      add(MakeNode(name, 8).label(name, "").with_hostname());
    }
  }
  std::string node_of(const std::string& uid) const { return pod(uid).node; }
};

TEST_F(Consolidating, MovesOneReplicaForAWholeNode) {
  add_named_nodes(2);
  run_on("n1", replica("web-a"));
  run_on("n2", replica("web-b"));
  add(MakePod("big", 8));
  run(3s);
  EXPECT_EQ(evicted(), "web-b");
  EXPECT_EQ(node_of("big"), "n2");
  const auto event = std::ranges::find(events(), "Moved", &Event::reason);
  ASSERT_NE(event, events().end());
  EXPECT_TRUE(mentions(event->text, "for pod default/big"));
  EXPECT_TRUE(mentions(event->text, "on n1 is reserved"));
}

TEST_F(Consolidating, KeepsThePlaceForTheReplacementAcrossARestart) {
  add_named_nodes(2);
  run_on("n1", replica("web-a", 4));
  run_on("n2", replica("web-b", 4));
  add(MakePod("big", 8));
  run(3s);
  restart();
  add(MakePod("rival", 4));
  run(20s);
  EXPECT_EQ(where("rival"), "NoRoom");
  add(replica("web-c", 4));
  run();
  EXPECT_EQ(node_of("web-c"), "n1");
}

TEST_F(Consolidating, GivesThePlaceUpIfNoReplacementComes) {
  add_named_nodes(2);
  run_on("n1", replica("web-a", 4));
  run_on("n2", replica("web-b", 4));
  add(MakePod("big", 8));
  run(3s);
  add(MakePod("rival", 4));
  pass(4min);
  EXPECT_EQ(node_of("rival"), "n1");
}

TEST_F(Consolidating, MovesTheFewestGpus) {
  add_named_nodes(3);
  run_on("n1", replica("three", 3));
  run_on("n2", replica("one-a"));
  run_on("n2", replica("one-b"));
  run_on("n3", MakePod("fixed", 4));
  add(MakePod("big", 8));
  run(3s);
  EXPECT_EQ(evicted(), "one-a one-b");
  EXPECT_EQ(node_of("big"), "n2");
}

TEST_F(Consolidating, PassesOverCheapPodsThatHaveNoOtherPlace) {
  add_named_nodes(3);
  run_on("n1", replica("pinned").select("n1", ""));
  run_on("n2", replica("free", 2));
  run_on("n3", MakePod("fixed", 6));
  add(MakePod("big", 8));
  run(3s);
  EXPECT_EQ(evicted(), "free");
}

TEST_F(Consolidating, ClearsSeveralNodesForAGang) {
  add_named_nodes(3);
  run_on("n1", replica("web-a"));
  run_on("n2", replica("web-b"));
  run_on("n3", MakePod("fixed", 6));
  start(2, MakePod("train", 8).in_gang("train", 2));
  run(3s);
  EXPECT_EQ(count_bound("train"), 2);
  add(replica("web-c"));
  add(replica("web-d"));
  run();
  EXPECT_EQ(node_of("web-c") + node_of("web-d"), "n3n3");
}

TEST_F(Consolidating, ComesBeforePreemption) {
  add_named_nodes(2);
  run_on("n1", MakePod("cheap", 1));
  run_on("n2", replica("web", 4).with_priority(20));
  add(urgent(8));
  run(3s);
  EXPECT_EQ(evicted(), "web");
}

TEST_F(Consolidating, LeavesItToPreemptionIfTheReplacementWouldBreakTheSpreadOfTheJob) {
  for (const auto& [name, rack] : {std::pair("n1", "r1"), {"n2", "r1"}, {"n3", "r2"}}) {
    add(MakeNode(name, 8).label(name, "").label("rack", rack));
  }
  run_on("n1", replica("web").label("web").with_priority(20));
  run_on("n2", MakePod("fixed", 1).with_priority(20));
  run_on("n3", MakePod("cheap", 8));
  add(urgent(8).label("web").spread(pods_with("web"), "rack"));
  run(3s);
  EXPECT_EQ(evicted(), "cheap");
}

TEST_F(Consolidating, FollowsTheDefaultOfAParentQueue) {
  MakeQueue parent("all");
  parent.movable = true;
  configure(with_queues({parent, MakeQueue("web").under("all").limited(2), MakeQueue("train")}));
  add_named_nodes(2);
  run_on("n1", MakePod("web-a", 1).owned_by("web").in_queue("web"));
  run_on("n2", MakePod("web-b", 1).owned_by("web").in_queue("web"));
  add(MakePod("big", 8).in_queue("train"));
  run(3s);
  add(MakePod("web-c", 1).owned_by("web").in_queue("web"));
  run();
  EXPECT_EQ(node_of("big") + node_of("web-c"), "n2n1");
}

TEST_F(Consolidating, MovesNoReplacementWithinAnHourEvenAfterARestart) {
  add_named_nodes(2);
  run_on("n1", MakePod("fixed", 2));
  run_on("n2", replica("web-a"));
  add(MakePod("big", 8));
  run(3s);
  add(replica("web-b"));
  run();
  finish("fixed");
  finish("big");
  run_on("n2", MakePod("other", 2));
  restart();
  add(MakePod("second", 8));
  pass(58min);
  EXPECT_EQ(evicted(), "web-a");
  pass(3min);
  EXPECT_EQ(evicted(), "web-a web-b");
  EXPECT_EQ(node_of("second"), "n1");
}

TEST_F(Consolidating, WaitsForABudgetAndForCapacity) {
  add_named_nodes(2);
  add(budget(0));
  run_on("n1", replica("web").label("guarded"));
  run_on("n2", MakePod("fixed", 4));
  run_on("n2", MakePod("ending", 4));
  add(MakePod("big", 8));
  run(3s);
  finish("ending");
  run(3s);
  EXPECT_EQ(evicted(), "");
  add(budget(1));
  pass(15s);
  EXPECT_EQ(node_of("big"), "n1");
}

TEST(Consolidation, MovesNothingThatItMayNotOrInVain) {
  struct Trying : Consolidating {
    void TestBody() override {}
  };
  struct Case {
    std::string name;
    MakePod running = Consolidating::replica("web");
    MakePod beside = MakePod("fixed", 1);
    MakePod waiting = MakePod("big", 8);
    Settings settings;
  };
  const MakePod web = Consolidating::replica("web");
  MakePod bare = web;
  bare.membership.owner = {};
  MakePod with_few_retries = web;
  with_few_retries.membership.forbids_restart = true;
  const std::vector<Case> cases = {
      {.name = "not movable", .running = MakePod("web", 1).owned_by("web")},
      {.name = "no controller", .running = bare},
      {.name = "it would cost a retry", .running = with_few_retries},
      {.name = "not preemptible", .running = MakePod(web).non_preemptible()},
      {.name = "in a gang", .running = MakePod(web).in_gang("g", 1)},
      {.name = "no place", .beside = MakePod("fixed", 8)},
      {.name = "repelled from its only place",
       .running = MakePod(web).apart_from(pods_with("fixed"), kHostnameLabel),
       .beside = MakePod("fixed", 1).label("fixed")},
      {.name = "the job would still not fit", .waiting = MakePod("big", 8).cpus(100)},
      {.name = "the job may not preempt", .waiting = MakePod("big", 8).polite()},
      {.name = "the job is over its limit",
       .settings = with_queues({MakeQueue("default").limited(9)})},
      {.name = "minRuntime", .settings = with_queues({MakeQueue("default").safe_for(1h)})},
      {.name = "evictions are off", .settings = {.evictions = false}},
      {.name = "control"}};
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    Trying world;
    world.configure(each.settings);
    world.add_named_nodes(2);
    world.run_on("n1", each.running);
    world.run_on("n2", each.beside);
    world.add(each.waiting);
    world.pass(5min);
    EXPECT_EQ(world.evicted(), each.name == "control" ? "web" : "");
  }
}

}  // namespace
}  // namespace weft
