// A search on a shortlist of nodes does as well as one on all nodes.
#include <fmt/core.h>
#include <gtest/gtest.h>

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

// In each case n0 is the cheapest node to clear, though pod by pod it looks dearer than the rest.
struct Victims : testing::Test, BusyWorld {
  void add_cluster(const std::vector<QueueSpec>& queues = {}) {
    configure(with_queues(queues));
    for (int node = 0; node < 40; ++node) add(MakeNode(fmt::format("n{}", node), 8));
    pass(20h);
  }
  void add_running(MakePod pod, int node, int first_gpu, Duration time_run) {
    GpuSet gpus;
    for (int i = 0; i < pod.request.resources.gpus; ++i) {
      gpus = gpus | GpuSet{static_cast<GpuIndex>(first_gpu + i)};
    }
    pod.terms.bound_at = now() - time_run;
    add(pod.on(fmt::format("n{}", node), gpus));
  }
  void fill_from(int first_node, const std::string& queue, int priority, Duration time_run) {
    for (int pod = 8 * first_node; pod < 8 * 40; ++pod) {
      add_running(MakePod(fmt::format("r{}", pod), 1).in_queue(queue).with_priority(priority),
                  pod / 8, pod % 8, time_run);
    }
  }
};

TEST_F(Victims, OnePodThatIsEnoughIsNotPricedWithTheLowerOnesBesideIt) {
  add_cluster();
  for (int gpu = 0; gpu < 3; ++gpu) add_running(MakePod(fmt::format("old{}", gpu), 1), 0, gpu, 15h);
  add_running(MakePod("fixed", 1).non_preemptible(), 0, 3, 15h);
  add_running(MakePod("young", 4).with_priority(5), 0, 4, 1min);
  fill_from(1, "default", 5, 40min);
  start(1, MakePod("w", 4).with_priority(9));
  EXPECT_EQ(evicted(), "young");
}

TEST_F(Victims, AGangIsChargedOnceHoweverManyOfItsMembersShareANode) {
  add_cluster();
  for (int gpu = 0; gpu < 8; ++gpu) {
    add_running(MakePod(fmt::format("g{}", gpu), 1).in_gang("g", 8, gpu), 0, gpu, 20min);
  }
  fill_from(1, "default", 0, 1h);
  start(1, MakePod("w", 8).with_priority(9));
  pass(1min);
  EXPECT_EQ(count_bound("g"), 0);
  EXPECT_EQ(count_bound("r"), 8 * 39);
}

TEST_F(Victims, ALauncherDoesNotMakeAWhollyBorrowedGangLookPartlyBorrowed) {
  add_cluster({MakeQueue("a").promised(8), MakeQueue("b"), MakeQueue("c").promised(0)});
  add_running(MakePod("g-launcher", 0).in_gang("g", 2, 0).in_queue("b"), 0, 0, 1min);
  add_running(MakePod("g-worker", 8).in_gang("g", 2, 1).in_queue("b"), 0, 0, 1min);
  fill_from(1, "c", 1000, 15h);
  start(1, MakePod("w", 8).in_queue("a"));
  pass(1min);
  EXPECT_EQ(count_bound("g"), 0);
  EXPECT_EQ(count_bound("r"), 8 * 39);
}

}  // namespace
}  // namespace weft
