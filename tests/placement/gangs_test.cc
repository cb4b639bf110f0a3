// The lives of gangs, in orders of events that only a model can force.
#include <algorithm>

#include "placement/census.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

namespace weft {
namespace {

using Fate = World::Fate;

int bound_in(const World& world, const std::string& gang) {
  return static_cast<int>(std::ranges::count_if(world.pods(), [&](const auto& entry) {
    return entry.second.membership.gang == gang && !entry.second.node.empty() &&
           !entry.second.finished;
  }));
}

struct Gangs : testing::Test, World {
  // Members g0, g1 and so on.
  void add_gang(int count, int gpus, int minimum = 0) {
    for (int rank = 0; rank < count; ++rank) add(member(rank, gpus, minimum > 0 ? minimum : count));
  }
  static MakePod member(int rank, int gpus, int minimum, const std::string& suffix = "") {
    return MakePod('g' + std::to_string(rank) + suffix, gpus)
        .in_gang("g", minimum, rank)
        .controlled();
  }
  int bound() const { return bound_in(*this, "g"); }
  void doom_binding_of(const std::string& uid, Fate doom) {
    fate = [=](const PodWrite& write) {
      return write.pod.uid == uid && std::holds_alternative<PodWrite::Bind>(write.action)
                 ? doom
                 : Fate::served;
    };
  }
  void run_until_bound(int count) {
    for (int steps = 0; bound() < count && steps < 100; ++steps) run(50ms);
    ASSERT_EQ(bound(), count);
  }
};

TEST_F(Gangs, ALateDeletionRemovesOnlyTheOldPodOfThatName) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 4).on("n1"));
  add_gang(2, 2);
  run();
  MakePod again = member(1, 2, 2);
  again.ref.uid = "g1-again";
  add(again);
  remove("g1");
  remove("filler");
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g1-again"), "n1:0,1 n1:2,3");
}

TEST_F(Gangs, ElasticMembersStartIfTheyFitAndJoinAheadOfOthers) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 1).on("n1", {3}));
  add(MakePod("older", 4).with_priority(5).polite().select("no", "where"));
  add_gang(5, 1, 2);
  run();
  EXPECT_EQ(bound(), 3);
  EXPECT_TRUE(mentions(why("g3"), "needs 1 more member of 1 GPU"));
  add(MakePod("lone", 1).with_priority(5).polite());
  remove("filler");
  run();
  EXPECT_EQ(where("g3") + ' ' + where("lone"), "n1:3 NoRoom");
}

TEST_F(Gangs, BadKeysHoldNothing) {
  const std::map<std::string, std::function<void(PodSpec&)>> faults = {
      {"disagree on weft.scheduler/gang-size", [](PodSpec& pod) { pod.membership.minimum = 3; }},
      {"disagree on weft.scheduler/queue",
       [](PodSpec& pod) { pod.membership.queue.name = "other"; }},
      {"disagree on priority", [](PodSpec& pod) { pod.priority = 1; }},
      {"key: \"aisle\" is neither a level",
       [](PodSpec& pod) { pod.membership.layout.required = {"aisle", "key"}; }},
      {"parallelism: its product is 8, but the gang has 2 GPUs",
       [](PodSpec& pod) { pod.membership.layout.groups = {8}; }}};
  for (const auto& [message, spoil] : faults) {
    World world;
    world.add(MakeNode("n1", 4));
    for (const int rank : {0, 1}) {
      PodSpec pod = member(rank, 1, 2);
      pod.membership.queue = {"one", true};
      if (rank == 1) spoil(pod);
      world.add(pod);
    }
    world.run();
    EXPECT_EQ(world.where("g0") + world.where("g1"), "InvalidInvalid");
    EXPECT_TRUE(mentions(world.why("g0"), message));
    EXPECT_EQ(take_census(world.scheduler()).free_gpus, 4);
  }
}

TEST_F(Gangs, AMemberDeletedAtTheGateStopsCounting) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid != "g2"; };
  add(MakeNode("n1", 4));
  add_gang(3, 1);
  run();
  ASSERT_EQ(take_census(scheduler()).pods_at_gate, 2);
  remove("g0");
  feasible = [](auto&, auto&) { return true; };
  run(3s);
  EXPECT_EQ(bound(), 0);
  EXPECT_EQ(take_census(scheduler()).free_gpus, 4);
  add(member(0, 1, 3, "-again"));
  run(3s);
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, AMemberThatHangsUpStopsCounting) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid == "g0"; };
  add(MakeNode("n1", 4));
  add_gang(2, 1);
  run();
  hang_up();
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid == "g1"; };
  run();
  EXPECT_EQ(bound(), 0);
  feasible = [](auto&, auto&) { return true; };
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, MembersAtTheGateFailAtOnceWhenTheRestCannotFitAroundThem) {
  for (const std::string name : {"a1", "a2", "b1", "b2"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  feasible = [](const PodSpec& each, const std::string& node) {
    return each.ref.uid == "g0" || node != "a2";
  };
  for (const int rank : {0, 1}) add(member(rank, 1, 2).within("rack"));
  run(2s);
  EXPECT_EQ(where("g0") + ' ' + where("g1"), "b1:0 b2:0");
  EXPECT_TRUE(mentions(answers().at(0).error, "cannot start whole"));
}

TEST_F(Gangs, AGangThatCannotGatherGivesItsRoomUp) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid != "g1"; };
  add(MakeNode("n1", 2));
  add_gang(2, 1);
  add(MakePod("lone", 2));
  run(Scheduler::kShortHold + 2s);
  EXPECT_EQ(where("lone"), "n1:0,1");
  EXPECT_TRUE(mentions(why("g0"), "waits for its member g1"));
}

TEST_F(Gangs, KeepTheirRoomWhenRecreatedWholeButNotForEver) {
  add(MakeNode("n1", 2));
  add_gang(2, 1);
  run();
  add(MakePod("lone", 1).with_priority(9).polite());
  remove("g0");
  remove("g1");
  run(100s);
  EXPECT_TRUE(mentions(why("lone"), "2 GPUs set aside"));
  add(member(0, 1, 2, "-again"));
  run();
  EXPECT_EQ(bound(), 0) << "with none running, they gather again";
  add(member(1, 1, 2, "-again"));
  run();
  EXPECT_EQ(bound(), 2);

  remove("g1-again");
  run(settings.restart_hold + 1s);
  EXPECT_EQ(where("lone"), "n1:1");
  EXPECT_TRUE(mentions(why("g0-again"), "still 1 member below its minimum"));
}

TEST_F(Gangs, KeepNoRoomWhenNothingWillComeBack) {
  const std::map<std::string, std::function<void(World&)>> endings = {
      {"all succeed", [](World& world) { world.finish("g0"), world.finish("g1"); }},
      {"the controller is deleted", [](World& world) {
         world.remove("g0"), world.remove("g1"), world.run(),
             world.scheduler().retire_controller("controller");
       }}};
  for (const auto& [name, ending] : endings) {
    World world;
    world.add(MakeNode("n1", 2));
    for (const int rank : {0, 1}) world.add(member(rank, 1, 2));
    world.run();
    ending(world);
    world.run();
    EXPECT_EQ(take_census(world.scheduler()).free_gpus, 2) << name;
  }
  add(MakeNode("n1", 2));
  for (const std::string name : {"a", "b"}) add(MakePod(name, 1).in_gang("bare", 2));
  run();
  remove("a");
  run();
  EXPECT_EQ(take_census(scheduler()).free_gpus, 0);
  remove("b");
  run();
  EXPECT_EQ(take_census(scheduler()).free_gpus, 2);
}

TEST_F(Gangs, AStageKeepsRoomInItsDomainForTheNext) {
  for (const std::string name : {"a1", "b1", "b2", "b3"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  PodSpec leader = member(0, 1, 1).within("rack");
  leader.membership.later = {{1, 2, leader.request}};
  add(leader);
  run();
  add(MakePod("lone", 1).select("rack", "b"));
  run(10min);  // The leader is slow to be ready.
  for (const int rank : {1, 2}) {
    PodSpec worker = member(rank, 1, 2).within("rack");
    worker.membership.stage = 1;
    add(worker);
    run();
    EXPECT_EQ(bound(), rank == 1 ? 1 : 3);
  }
  EXPECT_EQ(where("g0") + where("g1") + where("g2") + where("lone"), "b1:0b2:0b3:0NoRoom");
}

TEST_F(Gangs, RoomForALaterStageFollowsItsOwner) {
  add(MakeNode("n1", 4));
  PodSpec leader = member(0, 1, 1);
  leader.membership.later = {{1, 3, leader.request}};
  add(leader);
  run();
  EXPECT_EQ(take_census(scheduler()).free_gpus, 0);
  edit("g0", [](PodSpec& each) { each.membership.later[0].count = 1; });
  run();
  EXPECT_EQ(take_census(scheduler()).free_gpus, 2);
  finish("g0");
  run();
  EXPECT_EQ(take_census(scheduler()).free_gpus, 4);
}

TEST_F(Gangs, AnEarlierRunUnderTheSameNameDoesNotCount) {
  add(MakeNode("n1", 2));
  for (const std::string job : {"-first", "-second"}) {
    for (const int rank : {0, 1}) {
      PodSpec each = member(rank, 1, 2, job);
      each.membership.made_by = job;
      add(each);
    }
    run();
    if (job == "-second") break;
    finish("g0-first");
    finish("g1-first");
    add(MakePod("filler", 1).on("n1"));
  }
  EXPECT_EQ(bound(), 0);
  remove("filler");
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, OneMembersRequiredLevelHoldsForAllAndForJoiners) {
  for (const std::string name : {"a1", "b1", "b2"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  add(member(0, 1, 2).within("rack"));
  PodSpec other = member(1, 1, 2);
  other.membership.layout.segment_size = 1;
  add(other);
  run();
  add(member(2, 1, 2));
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g1") + ' ' + where("g2"), "b1:0 b2:0 Topology");
}

TEST_F(Gangs, ElasticMembersStandInForOneThatFitsNowhere) {
  add(MakeNode("n1", 4));
  for (const int rank : {0, 1, 2}) add(member(rank, rank == 0 ? 16 : 1, 2));
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g2"), "NeverFits n1:1");
}

TEST_F(Gangs, ElasticMembersComeInWholeSegments) {
  for (const std::string name : {"a1", "a2", "b1"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  for (const int rank : {0, 1, 2, 3}) {
    PodSpec each = member(rank, 1, 2);
    each.membership.layout = {.segment_size = 2, .segment_level = {"rack"}};
    add(each);
  }
  run(5s);
  EXPECT_EQ(bound(), 2);
  add(MakeNode("b2", 1).label("rack", "b"));
  run();
  EXPECT_EQ(bound(), 4);
}

TEST_F(Gangs, ALaunchersAffinityToOneWorkerDoesNotConfineTheOthers) {
  for (const std::string name : {"n1", "n2"}) add(MakeNode(name, 1));
  PodSpec launcher = member(9, 0, 3);
  launcher.membership.peer_rules = {
      {false, std::string(kHostnameLabel), {{"rank", Requirement::Operator::in, {"0"}}}}};
  add(launcher);
  for (const int rank : {0, 1}) {
    PodSpec worker = member(rank, 1, 3);
    worker.membership.labels["rank"] = std::to_string(rank);
    add(worker);
  }
  run();
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, RoomThatIsGivenUpGoesToTheFrontOfTheLine) {
  add(MakeNode("n1", 1));
  add(member(0, 1, 1));
  run();
  add(MakePod("older", 1));
  remove("g0");
  run();
  scheduler().retire_controller("controller");
  add(MakePod("younger", 1));
  run();
  EXPECT_EQ(where("older"), "n1:0");
}

TEST_F(Gangs, AMemberWhoseOldBindingIsInDoubtDoesNotMakeUpTheMinimum) {
  kube_scheduler_runs = false;
  for (const std::string name : {"n1", "n2"}) add(MakeNode(name, 1));
  add_gang(2, 1);
  run();
  fate = [](const PodWrite& write) { return write.pod.uid == "g0" ? Fate::lost : Fate::served; };
  restart();
  kube_scheduler_runs = true;
  run(10s);
  EXPECT_EQ(bound(), 0);
  fate = [](auto&) { return Fate::served; };
  run(20s);
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, AStartThatACrashBrokeOffIsCompleted) {
  add(MakeNode("n1", 3));
  add_gang(3, 1);
  run_until_bound(2);
  add(MakePod("urgent", 1).with_priority(9).polite());
  restart();
  run(2s);
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, OrUndoneIfTheRestNoLongerFit) {
  add(MakeNode("n1", 3));
  add_gang(3, 1);
  run_until_bound(2);
  add(MakePod("other", 1).foreign().on("n1"));
  restart();
  run();
  EXPECT_EQ(bound(), 0);
  EXPECT_TRUE(mentions(why("g0"), "broke off"));
}

TEST_F(Gangs, OrIfItsLastMemberIsDeletedAroundACrash) {
  add(MakeNode("n1", 3));
  add_gang(3, 1);
  run_until_bound(2);
  restart();
  fate = [](auto&) { return Fate::lost; };
  run(200ms);
  remove("g2");
  run(5s);
  restart();
  fate = [](auto&) { return Fate::served; };
  pass(2min);
  EXPECT_EQ(bound(), 0);
}

TEST_F(Gangs, OrIfTheStartThatWasToMendItBreaksToo) {
  add(MakeNode("n1", 4));
  fate = [](const PodWrite& write) { return write.pod.uid == "g1" ? Fate::lost : Fate::served; };
  add_gang(3, 1);
  run_until_bound(1);
  remove("g2");
  add(member(2, 1, 3, "-again"));
  run();
  remove("g1");
  pass(2min);
  EXPECT_EQ(bound(), 0);
}

TEST_F(Gangs, KeepRoomForAMemberThatTheLastRunsUndoingTakesLate) {
  add(MakeNode("n1", 3));
  add_gang(3, 1);
  run_until_bound(2);
  add(MakePod("other", 1).foreign().on("n1"));
  restart();
  fate = [](const PodWrite& write) {
    if (!std::holds_alternative<PodWrite::Evict>(write.action)) return Fate::served;
    return write.pod.uid == "g0" ? Fate::straggles : Fate::lost;
  };
  run();
  ASSERT_TRUE(mentions(why("g0"), "broke off"));
  remove("other");
  restart();
  fate = [](auto&) { return Fate::served; };
  run(2s);
  ASSERT_EQ(bound(), 3);

  add(MakePod("lone", 1));
  land_stragglers();
  run(10s);
  EXPECT_EQ(evicted(), "g0");
  EXPECT_EQ(pod("lone").node, "");
  add(member(0, 1, 3, "-again"));
  run();
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, KeepTheirPlaceInLineWhicheverMemberARestartListsFirst) {
  add(MakeNode("n1", 2));
  add(MakePod("first", 2));
  run();
  add(member(1, 1, 2));
  add(MakePod("lone", 2));
  add(member(0, 1, 2));
  remove("first");
  restart();
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, AMemberThatALeaderWithAFastClockBoundEndsNoPreemption) {
  add(MakeNode("n1", 2));
  skew = 10min;
  restart();
  add(member(0, 1, 1).with_priority(1));
  run();
  skew = 0s;
  restart();
  add(MakePod("low", 1));
  run();
  add(member(1, 1, 1).with_priority(1));
  run(10s);
  EXPECT_EQ(evicted(), "low");
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, AWholeStartIsNeverUndone) {
  add(MakeNode("n1", 3));
  add_gang(3, 1);
  run();
  remove(std::string(pod("g0").start_id));
  add(MakePod("other", 1).foreign().on("n1"));
  add(member(2, 1, 3, "-again"));
  restart();
  run(10min);
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, ARefusedBindingIsTriedAgainInKeptRoomAndThenUndone) {
  for (const bool heals : {true, false}) {
    World world;
    world.fate = [](const PodWrite& write) {
      return write.pod.uid == "g1" && std::holds_alternative<PodWrite::Bind>(write.action)
                 ? Fate::refused
                 : Fate::served;
    };
    world.add(MakeNode("n1", 3));
    for (const int rank : {0, 1, 2}) world.add(member(rank, 1, 3));
    world.add(MakePod("lone", 1));
    world.run();
    if (heals) world.fate = [](auto&) { return Fate::served; };
    world.run(Scheduler::kHold + 5s);
    EXPECT_EQ(bound_in(world, "g"), heals ? 3 : 0);
    EXPECT_EQ(world.pod("lone").node.empty(), heals);
  }
}

bool finish_if_whole(World& world, const std::string& gang) {
  if (bound_in(world, gang) < 3) return false;
  for (const auto& [uid, pod] : world.pods()) {
    if (pod.membership.gang == gang) world.finish(uid);
  }
  return true;
}

// A controller that keeps three pods in each gang, under every fault that the world has.
void play_random_history(unsigned seed) {
  Random random(seed);
  World world;
  for (const std::string name : {"n1", "n2", "n3"}) world.add(MakeNode(name, 4));
  std::map<std::string, int> gangs;
  int created = 0;
  const auto replace_lost_members = [&] {
    for (const auto& [gang, gpus] : gangs) {
      const auto members = std::ranges::count(
          world.pods(), gang, [](const auto& entry) { return entry.second.membership.gang; });
      if (members < 3) {
        world.add(MakePod(std::to_string(++created), gpus).in_gang(gang, 3).controlled());
      }
    }
  };
  world.fate = [&](const PodWrite& write) {
    const bool fails =
        pick(random, 0, 4) == 0 && !std::holds_alternative<PodWrite::Nominate>(write.action);
    return fails ? static_cast<Fate>(pick(random, 1, 4)) : Fate::served;
  };
  world.watch_flows = [&] { return pick(random, 0, 5) > 0; };
  for (int step = 0; step < 120; ++step) {
    const int action = pick(random, 0, 29);
    const auto some =
        std::next(world.pods().begin(), pick(random, 0, static_cast<int>(world.pods().size())));
    if (action < 2) gangs["gang" + std::to_string(step)] = pick(random, 1, 4);
    if (action == 2 && some != world.pods().end()) world.remove(std::string(some->first));
    if (action == 3) world.restart();
    if (action == 4) world.land_stragglers();
    if (action == 5) world.hang_up();
    replace_lost_members();
    world.run(50ms * pick(random, 1, 3));
  }

  world.fate = [](auto&) { return Fate::served; };
  world.watch_flows = [] { return true; };
  for (int seconds = 0; !gangs.empty(); ++seconds) {
    ASSERT_LT(seconds, 900) << gangs.begin()->first << " never started whole";
    replace_lost_members();
    world.run();
    std::erase_if(gangs, [&](const auto& gang) { return finish_if_whole(world, gang.first); });
  }
  world.run();
  EXPECT_EQ(take_census(world.scheduler()).free_gpus, 12);
}

TEST(RandomGangFaults, EveryGangStartsWholeInTheEndAndNothingLeaks) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    play_random_history(seed);
  }
}

}  // namespace
}  // namespace weft
