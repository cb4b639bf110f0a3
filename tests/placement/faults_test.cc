// Writes that fail, and a scheduler that dies. The world itself checks that no GPU is given twice.
#include "placement/census.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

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
  void doom(Fate binding, Fate others = Fate::served) {
    fate = [=](const PodWrite& write) {
      if (write.pod.uid != "older") return Fate::served;
      return is<PodWrite::Bind>(write) ? binding : others;
    };
  }
};

TEST_F(Faults, ARefusedBindingGivesItsGpusBack) {
  doom(Fate::refused);
  run();
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
  EXPECT_EQ(where("older"), "BindFailed");
  EXPECT_TRUE(mentions(why("older"), "forbidden"));
}

TEST_F(Faults, ABindingThatLandedUnheardIsASuccess) {
  doom(Fate::reply_lost);
  run();
  EXPECT_EQ(where("older"), "n1:0,1,2,3");
  EXPECT_EQ(answers().at(0).error, "");
}

TEST_F(Faults, ABindingStillOnItsWayIsShutOutBeforeItsGpusAreReused) {
  doom(Fate::straggles);
  run(2s);
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
  land_stragglers();
  EXPECT_EQ(pod("older").node, "");
}

TEST_F(Faults, ABindingThatCannotBeShutOutKeepsItsGpusUntilTheServerMustHaveDroppedIt) {
  doom(Fate::lost, Fate::refused);
  run(60s);
  EXPECT_EQ(where("younger"), "NoRoom");
  run(5min);
  EXPECT_EQ(where("younger"), "n1:0,1,2,3");
}

TEST_F(Faults, APodThatCannotBeNominatedIsStillBound) {
  doom(Fate::served, Fate::refused);
  run();
  EXPECT_EQ(where("older"), "n1:0,1,2,3");
}

TEST_F(Faults, TheLastRunsBindingCannotLandOnGpusGivenSince) {
  doom(Fate::straggles);
  while (writes() < 2) run(50ms);  // The nomination, then the Binding.
  add(MakePod("urgent", 4).with_priority(1));
  restart();
  run();
  EXPECT_EQ(where("urgent"), "n1:0,1,2,3");
  land_stragglers();
  EXPECT_EQ(pod("older").node, "");
}

void play_random_history(unsigned seed) {
  Random random(seed);
  World world;
  for (const std::string name : {"n1", "n2", "n3"}) world.add(MakeNode(name, 4));
  // Nominations are never refused for good here: a restart relies on them.
  world.fate = [&](const PodWrite& write) {
    const bool fails = pick(random, 0, 2) == 0 && !is<PodWrite::Nominate>(write);
    return fails ? static_cast<Fate>(pick(random, 1, 4)) : Fate::served;
  };
  world.watch_flows = [&] { return pick(random, 0, 3) > 0; };
  for (int step = 0; step < 150; ++step) {
    const int action = pick(random, 0, 19);
    const auto some =
        std::next(world.pods().begin(), pick(random, 0, static_cast<int>(world.pods().size())));
    if (action < 5) {
      world.add(
          MakePod(std::to_string(step), pick(random, 1, 4)).with_priority(pick(random, 0, 2)));
    }
    if (action >= 5 && action < 10 && some != world.pods().end()) {
      world.remove(std::string(some->first));
    }
    if (action == 10) world.restart();
    if (action == 11) world.land_stragglers();
    world.run(50ms * pick(random, 1, 3));
  }

  world.fate = [](auto&) { return Fate::served; };
  world.watch_flows = [] { return true; };
  for (int seconds = 0; !world.pods().empty(); ++seconds) {
    ASSERT_LT(seconds, 600) << world.pods().begin()->first << " never started";
    world.land_stragglers();
    world.run();
    for (const auto& [uid, pod] : std::map(world.pods())) {
      if (!pod.node.empty()) world.remove(uid);
    }
  }
  world.run();
  EXPECT_EQ(take_census(world.scheduler()).free_gpus, 12);
}

TEST(RandomFaults, GiveNoGpuTwiceAndLeakNone) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    play_random_history(seed);
  }
}

}  // namespace
}  // namespace weft
