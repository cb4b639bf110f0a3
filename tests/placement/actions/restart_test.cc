// Gangs that are restarted whole: broken ones, those that do not start, and those on a failed GPU.
#include "tests/placement/gangs_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct GangRestarts : Gangs {
  GangRestarts() {
    configure({.levels = {{"rack", "rack"}}});
    for (const char* name : {"1a", "1b", "2a", "2b"}) add(node(name));
  }

  static MakeNode node(const char* name) { return MakeNode(name, 8).label("rack", {name[0]}); }
  static MakePod in_rack(int rank, const std::string& suffix = "", int minimum = 2) {
    return member(rank, 8, minimum, suffix).within("rack").label("app");
  }
  void change_settings(const std::function<void(Settings&)>& change) {
    Settings changed = settings;
    change(changed);
    configure(changed);
  }
  void start_gang(const std::function<void(PodSpec&)>& change = [](PodSpec&) {}) {
    for (const int rank : {0, 1}) {
      PodSpec pod = in_rack(rank);
      change(pod);
      add(pod);
    }
    run();
    ASSERT_EQ(pod("g0").node + pod("g1").node, "1a1b");
  }
  void lose_a_node() {
    add(node("1a").taint("broken"));
    remove("g0");
    add(in_rack(0, "'"));
  }
};

TEST_F(GangRestarts, ABrokenGangMovesAfterRestartHoldAndKeepsItsNewPlace) {
  start_gang();
  lose_a_node();
  pass(110s);
  EXPECT_EQ(evicted(), "");
  pass(20s);
  EXPECT_EQ(evicted(), "g1");
  for (const char* name : {"first", "second"}) add(MakePod(name, 8));
  run();
  restart();
  add(in_rack(1, "'"));
  run(5s);
  EXPECT_EQ(pod("g0'").node + pod("g1'").node + where("second"), "2a2bNoRoom");
}

TEST_F(GangRestarts, ABrokenGangMovesOnceThereIsRoom) {
  add(MakePod("filler", 8).on("2a"));
  start_gang();
  lose_a_node();
  pass(10min);
  EXPECT_EQ(evicted(), "");
  remove("filler");
  pass(1min);
  EXPECT_EQ(evicted(), "g1");
}

TEST(RestartsThatDoNotHappen, AGangIsKept) {
  struct Fixture : GangRestarts {
    void TestBody() override {}
  };
  const std::map<std::string, std::function<void(Fixture&)>> causes = {
      {"brokenGangs",
       [](Fixture& it) {
         it.change_settings([](auto& each) { each.restarts_broken_gangs = false; });
       }},
      {"evictions",
       [](Fixture& it) { it.change_settings([](auto& each) { each.evictions = false; }); }},
      {"no controller", [](Fixture& it) { it.retire_controller("controller"); }},
      {"a member without a controller",
       [](Fixture& it) { it.edit("g1", [](PodSpec& pod) { pod.membership.controller.clear(); }); }},
      {"a member that would cost a retry",
       [](Fixture& it) {
         it.edit("g1", [](PodSpec& pod) { pod.membership.forbids_restart = true; });
       }},
      {"budget",
       [](Fixture& it) { it.add(PdbSpec{"b", "default", "b", pods_with("app").labels}); }},
      {"scaled down", [](Fixture& it) {
         for (const char* uid : {"g0'", "g1"}) {
           it.edit(uid, [](PodSpec& pod) { pod.membership.minimum = 1; });
         }
       }}};
  for (const auto& [name, cause] : causes) {
    Fixture world;
    world.start_gang();
    world.lose_a_node();
    cause(world);
    world.pass(10min);
    EXPECT_EQ(world.evicted(), "") << name;
    EXPECT_EQ(world.where("g0'"), name == "budget" ? "DisruptionBudget" : "Topology") << name;
  }
}

TEST_F(GangRestarts, AGangThatIsScaledUpIsNotBroken) {
  add(node("2c"));
  start_gang();
  for (const char* uid : {"g0", "g1"}) {
    edit(uid, [](PodSpec& each) { each.membership.minimum = 3; });
  }
  add(in_rack(2, "", 3));
  pass(10min);
  EXPECT_EQ(evicted(), "");
}

TEST_F(GangRestarts, ASuccessorKnowsThatAGangWasScaledUp) {
  add(node("2c"));
  start_gang();
  for (const char* uid : {"g0", "g1"}) {
    edit(uid, [](PodSpec& each) { each.membership.minimum = 3; });
  }
  add(in_rack(2, "", 3));
  run();
  restart();
  pass(10min);
  EXPECT_EQ(evicted(), "");
}

TEST_F(GangRestarts, ABrokenGangThatIsScaledUpIsStillBroken) {
  add(node("2c"));
  start_gang();
  lose_a_node();
  run();
  for (const char* uid : {"g0'", "g1"}) {
    edit(uid, [](PodSpec& each) { each.membership.minimum = 3; });
  }
  add(in_rack(2, "", 3));
  pass(10min);
  EXPECT_EQ(evicted(), "g1");
}

TEST_F(GangRestarts, RestartHoldCountsFromTheLossAndNotFromAnElasticMembersWait) {
  start_gang();
  add(in_rack(2));
  pass(10min);
  stops_in = [](auto&) { return 20s; };
  add(node("1a").taint("broken"));
  terminate("g0");
  pass(110s);
  EXPECT_EQ(evicted(), "");
  pass(40s);
  EXPECT_EQ(evicted(), "g1");
}

TEST_F(GangRestarts, AGangLeavesAFailedGpuOnlyIfItsMissingMembersWouldFitToo) {
  add(MakePod("filler", 8).on("2a"));
  start_gang([](PodSpec& pod) { pod.membership.restarts_on_gpu_failure = true; });
  remove("g0");
  Topology hurt = Topology::alike(8);
  hurt.gpus[3].healthy = false;
  add(node("1b").wired(hurt));
  pass(10min);
  EXPECT_EQ(evicted(), "");
}

TEST_F(GangRestarts, AGangStaysWhileOnlyItsAgentHasLostTheDriver) {
  start_gang([](PodSpec& pod) { pod.membership.restarts_on_gpu_failure = true; });
  Topology unreachable = Topology::alike(8);
  for (Gpu& gpu : unreachable.gpus) gpu = {.healthy = false, .fault = "the driver does not answer"};
  add(node("1b").wired(unreachable));
  pass(10min);
  EXPECT_EQ(evicted(), "");
}

// The parameter is the gang's runtime, which decides whether the queue head's start is known.
struct RestartsBehindAQueueHead : GangRestarts,
                                  testing::WithParamInterface<std::optional<Duration>> {};
INSTANTIATE_TEST_SUITE_P(, RestartsBehindAQueueHead, testing::Values(std::nullopt, 1h));

TEST_P(RestartsBehindAQueueHead, AGangDoesNotLeaveAFailedGpuForReservedCapacity) {
  start_gang([](PodSpec& pod) {
    pod.membership.restarts_on_gpu_failure = true;
    pod.terms.runtime = GetParam();
  });
  for (const int rank : {0, 1, 2}) {
    add(MakePod("h" + std::to_string(rank), 8).in_gang("h", 3, rank).with_priority(1).polite());
  }
  pass(7s);
  Topology hurt = Topology::alike(8);
  hurt.gpus[3].healthy = false;
  add(node("1b").wired(hurt));
  pass(5min);
  EXPECT_EQ(evicted(), "");
  for (const char* uid : {"h0", "h1", "h2"}) remove(uid);
  pass(1min);
  EXPECT_EQ(evicted(), "g0 g1");
}

TEST_F(GangRestarts, ASuspendedGangKeepsNothingWhileItsLastMemberStops) {
  start_gang();
  add(MakePod("filler", 8).on("2a"));
  add(MakePod("other filler", 8).on("2b"));
  stops_in = [](auto&) { return 20s; };
  retire_controller("controller");
  remove("g0");
  terminate("g1");
  add(MakePod("next", 8));
  run();
  EXPECT_EQ(pod("next").node, "1a");
}

TEST_F(GangRestarts, AMemberOfAnEarlierRunDoesNotHideTheController) {
  start_gang();
  MakePod old = in_rack(0).on("1a");
  old.ref.uid = "earlier";
  old.membership.controller.clear();
  old.finished = old.succeeded = true;
  old.membership.made_by = "earlier controller";
  add(old);
  restart();
  run();
  EXPECT_NE(scheduler().pods().at("g0").gang->controller, "");
}

TEST_F(GangRestarts, AGangThatDoesNotStartBacksOffAndTriesOtherNodes) {
  change_settings([](Settings& each) { each.start_timeout = 5min; });
  start_gang();
  edit("g0", [](PodSpec& each) { each.is_starting = true; });
  pass(290s);
  EXPECT_EQ(evicted(), "");
  pass(15s);
  EXPECT_EQ(evicted(), "g0 g1");
  for (const int rank : {0, 1}) add(in_rack(rank, "'"));
  pass(30s);
  EXPECT_TRUE(mentions(why("g0'"), "backs off"));
  pass(40s);
  EXPECT_EQ(pod("g0'").node + pod("g1'").node, "2a2b");
  pass(1h);
  EXPECT_EQ(evicted(), "g0 g1");
}

TEST_F(GangRestarts, AJobThatIsSubmittedAnewDoesNotInheritTheBackoff) {
  change_settings([](Settings& each) { each.start_timeout = 5min; });
  start_gang();
  edit("g0", [](PodSpec& each) { each.is_starting = true; });
  pass(305s);
  ASSERT_EQ(evicted(), "g0 g1");
  for (const int rank : {0, 1}) {
    MakePod pod = in_rack(rank, "'");
    pod.membership.controller = "another";
    add(pod);
  }
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(GangRestarts, AMemberThatDoesNotStartRestartsNothingIfTheOthersAreEnough) {
  change_settings([](Settings& each) { each.start_timeout = 5min; });
  start_gang([](PodSpec& pod) { pod.membership.minimum = 1; });
  edit("g0", [](PodSpec& each) { each.is_starting = true; });
  pass(1h);
  EXPECT_EQ(evicted(), "");
}

TEST_F(GangRestarts, OnlyAGangThatOptsInLeavesAFailedGpu) {
  start_gang();
  Topology hurt = Topology::alike(8);
  hurt.gpus[3].healthy = false;
  add(node("1b").wired(hurt));
  pass(10min);
  EXPECT_EQ(evicted(), "");
  edit("g1", [](PodSpec& each) { each.membership.restarts_on_gpu_failure = true; });
  run();
  EXPECT_EQ(evicted(), "g0 g1");
  for (const int rank : {0, 1}) add(in_rack(rank, "'"));
  run();
  EXPECT_EQ(pod("g0'").node + pod("g1'").node, "2a2b");
}

}  // namespace
}  // namespace weft
