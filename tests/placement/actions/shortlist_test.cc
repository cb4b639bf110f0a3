// A search on a shortlist of nodes does as well as one on all nodes.
#include <fmt/core.h>

#include "tests/support/busy_world.h"
#include "tests/support/seeds.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

struct Outcome {
  bool starts = false;
  int highest_victim = -1;  // Its priority.
  Time reserved_from;
};

// 40 nodes in racks of 4, of which some are cordoned or have a failed GPU, with pods of mixed
// sizes.
void fill(BusyWorld& world, Random& random) {
  for (int node = 0; node < 40; ++node) {
    const std::string name = fmt::format("n{}", node);
    MakeNode spec = MakeNode(name, 8).label("rack", std::to_string(node / 4)).cpus(64);
    if (pick(random, 0, 9) == 0) spec.taint(std::string(kCordonTaint));
    if (pick(random, 0, 4) == 0) spec.wired(Topology::alike(8)).topology->gpus[0].healthy = false;
    world.add(spec);
    for (GpuIndex gpu = 0; gpu < 8; ++gpu) {
      MakePod pod(fmt::format("r{}-{}", node, gpu), 1);
      pod.cpus(pick(random, 1, 8)).with_priority(pick(random, 0, 6));
      pod.for_at_most(1min * pick(random, 60, 600)).terms.bound_at = world.now();
      if (pick(random, 0, 19) == 0) pod.non_preemptible();
      world.add(pod.on(name, {gpu}));
    }
  }
}

Outcome play(unsigned seed, std::int64_t pods_searched_in_full) {
  Random random(seed);
  BusyWorld world;
  world.configure({.work_limits = {.pods_searched_in_full = pods_searched_in_full}});
  fill(world, random);
  const std::map<std::string, PodSpec> before(world.pods().begin(), world.pods().end());
  const int members = pick(random, 0, 1) == 0 ? 1 : pick(random, 2, 6);
  MakePod pod = MakePod("w", pick(random, 1, 4)).cpus(pick(random, 1, 8));
  pod.with_priority(pick(random, 0, 6));
  if (members > 1) pod.in_gang("g", members);
  if (members > 1 && pick(random, 0, 1) == 0) pod.within("rack");
  world.start(members, pod);
  world.run(10s);

  Outcome outcome{.starts = world.count_bound("w") == members};
  for (const auto& [uid, each] : before) {
    if (world.pods().contains(uid)) continue;
    outcome.highest_victim = std::max(outcome.highest_victim, each.priority);
  }
  for (const Reservation& head : world.scheduler().reservations().all()) {
    outcome.reserved_from = head.from;
  }
  return outcome;
}

TEST(Shortlist, FindsVictimsOfTheSamePriorityAndTheSameEarliestStart) {
  std::set<bool> starts;
  for (const unsigned seed : Seeds(60)) {
    const Outcome in_full = play(seed, 1'000'000);
    const Outcome shortlisted = play(seed, 0);
    EXPECT_EQ(shortlisted.starts, in_full.starts) << "seed " << seed;
    EXPECT_EQ(shortlisted.highest_victim, in_full.highest_victim) << "seed " << seed;
    EXPECT_EQ(shortlisted.reserved_from, in_full.reserved_from) << "seed " << seed;
    starts.insert(in_full.starts);
  }
  EXPECT_EQ(starts.size(), 2) << "the seeds must cover both preemption and reservation";
}

}  // namespace
}  // namespace weft
