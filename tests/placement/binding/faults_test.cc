// Writes that fail, and a scheduler that dies. The world itself checks that no GPU is given twice.
#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using Fate = World::Fate;

template <typename Action>
bool is(const PodWrite& write) {
  return std::holds_alternative<Action>(write.action);
}

struct Faults : testing::Test, World {
  Faults() {
    add(MakeNode("n1", 4));
    add(MakePod("older", 4));
    add(MakePod("younger", 4));
  }

  // What becomes of the older pod's writes.
  void set_fates(Fate binding, Fate others = Fate::served) {
    fate = [=](const PodWrite& write) {
      if (write.pod.uid != "older") return Fate::served;
      return is<PodWrite::Bind>(write) ? binding : others;
    };
  }
};

TEST_F(Faults, ARefusedBindingGivesItsGpusBack) {
  set_fates(Fate::refused);
  run();
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
  EXPECT_EQ(where("older"), "BindFailed");
  EXPECT_TRUE(mentions(why("older"), "forbidden"));
}

TEST_F(Faults, ABindingThatLandedUnheardIsASuccess) {
  set_fates(Fate::reply_lost);
  run();
  EXPECT_EQ(where("older"), "n1:0,1,2,3");
  EXPECT_EQ(answers().at(0).error, "");
}

TEST_F(Faults, ABindingStillOnItsWayIsShutOutBeforeItsGpusAreReused) {
  set_fates(Fate::straggles);
  run(2s);
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
  land_stragglers();
  EXPECT_EQ(pod("older").node, "");
}

TEST_F(Faults, ABindingThatCannotBeShutOutKeepsItsGpusUntilTheServerMustHaveDroppedIt) {
  set_fates(Fate::lost, Fate::refused);
  run(60s);
  EXPECT_EQ(where("younger"), "NoRoom");
  run(5min);
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
}

TEST_F(Faults, APodThatCannotBeNominatedIsStillBound) {
  set_fates(Fate::served, Fate::refused);
  run();
  EXPECT_EQ(where("older"), "n1:0,1,2,3");
}

TEST_F(Faults, NoBindingGoesOutBehindANominationThatMerelyFailed) {
  set_fates(Fate::served, Fate::lost);
  run(1min);
  EXPECT_EQ(pod("older").node, "");
  for (int i = 0; i < 300 && where("older") != "BindFailed"; ++i) run();
  EXPECT_TRUE(mentions(why("older"), "its nomination cannot be written"));
  run();
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
}

TEST_F(Faults, ABindingThatWaitsForItsNominationIsDroppedIfAnotherSchedulerFillsTheNode) {
  set_fates(Fate::served, Fate::lost);
  run(10s);
  add(MakePod("foreign", 1).foreign().on("n1"));
  run();
  set_fates(Fate::served, Fate::served);
  run(1min);
  EXPECT_EQ(where("older"), "NoRoom");
}

TEST_F(Faults, ARecordThatLandsWhileAnotherIsBeingRemovedIsRemovedToo) {
  run();
  const auto allocation = [this] {
    edit("older", [](PodSpec& pod) { pod.preemption_record = PreemptionRecord(); });
  };
  allocation();
  // The removal lands, and its reply is held up.
  write_flows = [this] { return pod("older").preemption_record.has_value(); };
  run();
  ASSERT_FALSE(pod("older").preemption_record);
  write_flows = [] { return false; };
  allocation();
  run();
  write_flows = [] { return true; };
  run();
  EXPECT_FALSE(pod("older").preemption_record);
}

TEST_F(Faults, TheLastRunsBindingCannotLandOnGpusGivenSince) {
  set_fates(Fate::straggles);
  while (writes() < 2) run(50ms);  // The nomination, then the Binding.
  add(MakePod("urgent", 4).with_priority(1));
  restart();
  run();
  EXPECT_EQ(where("urgent"), "n1:0,1,2,3");
  land_stragglers();
  EXPECT_EQ(pod("older").node, "");
}

TEST_F(Faults, TheLastRunsBindingCountsTowardTheLimitUntilItIsSettled) {
  configure(with_queues({MakeQueue("default").limited(4)}));
  add(MakeNode("n2", 4));
  set_fates(Fate::straggles);
  while (writes() < 2) run(50ms);
  set_fates(Fate::lost, Fate::lost);
  restart();
  run(10s);
  land_stragglers();
  set_fates(Fate::served);
  run(1min);
  EXPECT_EQ(where("older") + ' ' + where("younger"), "n1:0,1,2,3 OverQuota");
}

// A gang of three runs, and an urgent pod needs its node.
struct FaultsAmidAPreemption : testing::Test, BusyWorld {
  FaultsAmidAPreemption() {
    add_nodes(1, 3);
    start(3, MakePod("low", 1).in_gang("low", 3));
    stops_in = [](auto&) { return 2s; };
    add(MakePod("urgent", 3).with_priority(1));
    add(MakePod("next", 1).polite());
  }

  void run_to_the_first_eviction() {
    while (evicted().empty()) run(kStep);
  }

  void expect_success() {
    pass(2min);
    EXPECT_EQ(where("urgent"), "n1:0,1,2");
    EXPECT_FALSE(pod("urgent").preemption_record);
  }
};

TEST_F(FaultsAmidAPreemption, ItOutlastsAnOutageOfTheApiServer) {
  run_to_the_first_eviction();
  fate = [](auto&) { return Fate::lost; };
  watch_flows = [] { return false; };
  run(4min);
  fate = [](auto&) { return Fate::served; };
  watch_flows = [] { return true; };
  expect_success();
}

TEST_F(FaultsAmidAPreemption, ItOutlastsAWatchThatStandsStill) {
  run_to_the_first_eviction();
  watch_flows = [] { return false; };
  run(4min);
  watch_flows = [] { return true; };
  expect_success();
}

TEST_F(FaultsAmidAPreemption, ItOutlastsAFrozenProcess) {
  run_to_the_first_eviction();
  jump(10min);
  expect_success();
}

TEST_F(FaultsAmidAPreemption, AClockThatIsAheadDoesNotTakeTheVictimsForStuck) {
  skew = 10min;
  restart();
  expect_success();
}

TEST_F(FaultsAmidAPreemption, VictimsThatAreReallyStuckAreGivenUp) {
  stops_in = [](auto&) { return 1h; };
  pass(5min);
  EXPECT_FALSE(pod("urgent").preemption_record);
}

TEST_F(FaultsAmidAPreemption, AGangThatWasShortAlreadyIsNotTakenForPartlyEvicted) {
  remove("low2");
  fate = [](auto&) { return Fate::lost; };
  run();
  ASSERT_EQ(where("urgent"), "Preempting");
  remove("urgent");
  fate = [](auto&) { return Fate::served; };
  run();
  EXPECT_EQ(evicted(), "");
}

TEST_F(FaultsAmidAPreemption, TheRestOfAGangGoesEvenIfThePreemptorStartsElsewhereAndWeftCrashes) {
  run_to_the_first_eviction();
  fate = [](const PodWrite& write) {
    return is<PodWrite::Evict>(write) ? Fate::lost : Fate::served;
  };
  add(MakeNode("n2", 3));
  run(3s);
  ASSERT_EQ(where("urgent"), "n2:0,1,2");
  fate = [](auto&) { return Fate::served; };
  restart();
  run(5s);
  EXPECT_EQ(count_bound("low"), 0);
  EXPECT_FALSE(pod("urgent").preemption_record);
}

TEST_F(FaultsAmidAPreemption, ARecordThatLandsAfterItsEndIsRemoved) {
  expect_success();
  edit("urgent",
       [](PodSpec& pod) { pod.preemption_record = PreemptionRecord{.victims = {"low0"}}; });
  run();
  EXPECT_FALSE(pod("urgent").preemption_record);
}

TEST(Restarts, KeepTheCapacityOfALostMember) {
  BusyWorld world;
  world.add_nodes(1, 2);
  world.start(2, MakePod("member", 1).in_gang("g", 2).controlled());
  world.remove("member1");
  world.start(1, MakePod("lone", 1));
  world.restart();
  world.pass(100s);
  EXPECT_EQ(world.where("lone0"), "NoRoom");
  world.pass(30s);
  EXPECT_EQ(world.where("lone0"), "n1:1");
}

}  // namespace
}  // namespace weft
