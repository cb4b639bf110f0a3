// Gangs through crashes, and through writes that fail or land late.
#include <algorithm>

#include "placement/explain/cluster_stats.h"
#include "tests/placement/gangs_fixture.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

using Fate = World::Fate;

struct GangFaults : Gangs {
  void run_until_bound(int count) {
    for (int steps = 0; bound() < count && steps < 100; ++steps) run(50ms);
    ASSERT_EQ(bound(), count);
  }
  // On a node with capacity for just these.
  void bind_two_of_three() {
    add(MakeNode("n1", 3));
    add_gang(3, 1);
    run_until_bound(2);
  }
};

TEST_F(GangFaults, AMemberWhoseOldBindingIsInDoubtDoesNotMakeUpTheMinimum) {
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

TEST_F(GangFaults, AStartThatACrashBrokeOffIsCompleted) {
  bind_two_of_three();
  add(MakePod("urgent", 1).with_priority(9).polite());
  restart();
  run(2s);
  EXPECT_EQ(bound(), 3);
}

TEST_F(GangFaults, OrUndoneIfTheRestNoLongerFit) {
  bind_two_of_three();
  add(MakePod("other", 1).foreign().on("n1"));
  restart();
  run();
  EXPECT_EQ(bound(), 0);
  EXPECT_TRUE(mentions(why("g0"), "only some members of gang g were bound"));
}

TEST_F(GangFaults, OrIfItsLastMemberIsDeletedAroundACrash) {
  bind_two_of_three();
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

TEST_F(GangFaults, OrIfTheStartThatWasToCompleteItBreaksToo) {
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

TEST_F(GangFaults, ReserveForAMemberThatTheLastRunsRollbackEvictsLate) {
  bind_two_of_three();
  add(MakePod("other", 1).foreign().on("n1"));
  restart();
  std::set<std::string> evicting;
  fate = [&](const PodWrite& write) {
    if (!std::holds_alternative<PodWrite::Evict>(write.action)) return Fate::served;
    evicting.insert(write.pod.uid);
    return write.pod.uid == "g0" ? Fate::straggles : Fate::lost;
  };
  run();
  ASSERT_TRUE(evicting.contains("g0"));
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

TEST_F(GangFaults, KeepTheirQueuePositionWhicheverMemberARestartListsFirst) {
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

TEST_F(GangFaults, AMemberThatALeaderWithAFastClockBoundEndsNoPreemption) {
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

TEST_F(GangFaults, AWholeStartIsNeverUndone) {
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

TEST_F(GangFaults, ARefusedBindingIsTriedAgainInItsReservationAndThenUndone) {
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
    world.run(kHold + 5s);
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
  EXPECT_EQ(world.scheduler().stats().free_gpus, 12);
}

TEST(RandomGangFaults, EveryGangStartsWholeInTheEndAndNothingLeaks) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    play_random_history(seed);
  }
}

}  // namespace
}  // namespace weft
