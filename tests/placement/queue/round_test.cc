// A round is bounded, and a change wakes only the work that it could help. Work is counted in
// steps, so that no test depends on the machine's speed.
#include <fmt/core.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr Time kStart{1h};

MakePod sized(MakePod pod, int i) {
  pod.request.resources.memory_bytes = (1 << 20) - i;
  return pod;
}

// A scheduler on full nodes of 8 GPUs, with nothing to answer its writes.
struct FullCluster {
  explicit FullCluster(int nodes, const Settings& settings = {}) {
    scheduler.configure(settings, kStart);
    for (int node = 0; node < nodes; ++node) {
      const std::string name = fmt::format("n{}", node);
      scheduler.upsert_node(MakeNode(name, 8).label("rack", std::to_string(node / 8)));
      for (GpuIndex gpu = 0; gpu < 8; ++gpu) {
        MakePod running(fmt::format("r{}-{}", node, gpu), 1);
        running.terms.bound_at = kStart;
        scheduler.upsert_pod(running.on(name, {gpu}), kStart);
      }
    }
    scheduler.start(kStart);
  }

  void add(PodSpec pod) {
    pod.parked = Parked::by_weft;
    pod.created = kStart + Duration(++pods);
    scheduler.upsert_pod(std::move(pod), kStart);
  }
  Steps steps_to_catch_up(Time now = kStart) {
    const Steps before = scheduler.cluster().steps();
    scheduler.catch_up(now);
    return scheduler.cluster().steps() - before;
  }
  bool holds(const std::string& uid) const { return scheduler.pods().at(uid).holds(); }

  Scheduler scheduler;
  int pods = 0;
};

Settings protecting_all() { return with_queues({MakeQueue("default").safe_for(24h)}); }

TEST(Round, AHopelessBacklogDoesNotDelayFreshWorkAndIsExplainedInOrder) {
  FullCluster cluster(50, protecting_all());
  for (int i = 0; i < 3000; ++i) {
    cluster.add(sized(MakePod(fmt::format("w{}", i), 1).with_priority(9), i));
  }
  cluster.add(MakePod("fresh", 0).cpus(1));
  cluster.scheduler.advance(kStart);
  cluster.scheduler.advance(kStart);
  EXPECT_TRUE(cluster.holds("fresh"));
  ASSERT_TRUE(cluster.scheduler.is_behind());
  EXPECT_EQ(cluster.scheduler.next_deadline(), kStart);

  cluster.steps_to_catch_up();
  int explained = 0;
  for (const Effect& effect : cluster.scheduler.take_effects()) {
    const auto* event = std::get_if<Event>(&effect);
    if (event == nullptr) continue;
    ASSERT_EQ(event->uid, fmt::format("w{}", explained++));
    ASSERT_TRUE(mentions(event->text, "minRuntime"));
  }
  EXPECT_EQ(explained, 3000);
}

TEST(Round, WhereItStopsDoesNotChangeWhoStarts) {
  const auto starters = [](const WorkLimits& limits) {
    Settings settings = with_queues({MakeQueue("a").weighing(1), MakeQueue("b").weighing(3)});
    settings.work_limits = limits;
    FullCluster cluster(0, settings);
    for (int i = 0; i < 10; ++i) cluster.scheduler.upsert_node(MakeNode(fmt::format("n{}", i), 8));
    for (int i = 0; i < 400; ++i) {
      cluster.add(sized(MakePod(fmt::format("w{}", i), 1).in_queue(i % 2 == 0 ? "a" : "b"), i));
    }
    cluster.steps_to_catch_up();
    std::vector<int> held;
    for (int i = 0; i < 400; ++i) {
      if (cluster.holds(fmt::format("w{}", i))) held.push_back(i);
    }
    return held;
  };
  const std::vector<int> in_one_round = starters({.steps_per_round = 1'000'000'000});
  EXPECT_EQ(in_one_round.size(), 80);
  EXPECT_EQ(starters({.steps_per_round = 1, .many_gangs = 2}), in_one_round);
}

TEST(Round, QueuesUnderParentsTakeTheirTurnsLevelByLevel) {
  FullCluster cluster(
      0, with_queues({MakeQueue("all"), MakeQueue("x").under("all"),
                      MakeQueue("y").under("all").weighing(2), MakeQueue("q0").under("x"),
                      MakeQueue("q1").under("x").weighing(3), MakeQueue("q2").under("y"),
                      MakeQueue("q3").under("y")}));
  for (int i = 0; i < 12; ++i) cluster.scheduler.upsert_node(MakeNode(fmt::format("n{}", i), 8));
  const std::array gpus = {1, 2, 1, 4};
  for (std::size_t i = 0; i < 400; ++i) {
    cluster.add(MakePod(fmt::format("w{}", i), gpus.at(i % 4)).in_queue(fmt::format("q{}", i % 4)));
  }
  cluster.steps_to_catch_up();
  std::array<int, 4> held{};
  for (std::size_t i = 0; i < 400; ++i) {
    if (cluster.holds(fmt::format("w{}", i))) held.at(i % 4) += gpus.at(i % 4);
  }
  EXPECT_EQ(held, (std::array{8, 24, 32, 32}));
}

TEST(Round, TenTimesTheClusterAndTheBacklogCostAboutTenTimesTheSteps) {
  const std::map<std::string, std::function<PodSpec(int)>> cases = {
      {"distinct pods",
       [](int i) { return sized(MakePod(fmt::format("w{}", i), 1).with_priority(9), i); }},
      {"rack gangs",
       [](int i) {
         MakePod member(fmt::format("w{}", i), 8);
         member.in_gang(fmt::format("g{}", i / 4), 4, i % 4).within("rack").with_priority(9);
         return sized(member, i);
       }},
  };
  for (const auto& [name, make] : cases) {
    const auto steps_at = [&make = make](int scale) {
      FullCluster cluster(24 * scale, protecting_all());
      for (int i = 0; i < 80 * scale; ++i) cluster.add(make(i));
      return cluster.steps_to_catch_up();
    };
    EXPECT_LT(steps_at(10), 15 * steps_at(1)) << name;
  }
}

TEST(Round, AnExitThatHelpsNoOneCostsNoAttempts) {
  const auto steps_with = [](int gangs) {
    FullCluster cluster(64);
    for (int i = 0; i < 4 * gangs; ++i) {
      MakePod member(fmt::format("w{}", i), 8);
      cluster.add(sized(member.in_gang(fmt::format("g{}", i / 4), 4, i % 4).within("rack"), i));
    }
    cluster.steps_to_catch_up();
    cluster.scheduler.remove_pod("r63-0", kStart);
    return cluster.steps_to_catch_up();
  };
  EXPECT_LT(steps_with(500), 2 * steps_with(10));
}

TEST(Round, AFailureDoesNotHideASmallerPodBehindIt) {
  FullCluster cluster(20);
  for (int i = 0; i < 100; ++i) cluster.add(MakePod(fmt::format("w{}", i), 1).cpus(1000 + i));
  cluster.add(MakePod("small", 1).cpus(1));
  cluster.steps_to_catch_up();
  cluster.scheduler.remove_pod("r7-3", kStart);
  cluster.steps_to_catch_up();
  EXPECT_TRUE(cluster.holds("small"));
}

TEST(Round, SettingsThatDidNotChangeCostNothing) {
  FullCluster cluster(20, protecting_all());
  cluster.add(MakePod("w", 1));
  cluster.steps_to_catch_up();
  const Steps before = cluster.scheduler.cluster().steps();
  cluster.scheduler.configure(protecting_all(), kStart);
  cluster.steps_to_catch_up();
  EXPECT_EQ(cluster.scheduler.cluster().steps(), before);

  cluster.scheduler.configure(with_queues({MakeQueue("default").safe_for(1h)}), kStart);
  EXPECT_GT(cluster.steps_to_catch_up(), 0);
}

struct Backlog : testing::Test, BusyWorld {};

TEST_F(Backlog, PodsThatSharedAFailedSearchAllPreemptOnceProtectionEnds) {
  configure(with_queues({MakeQueue("default").safe_for(10min)}));
  add_nodes(20, 8);
  start(160, MakePod("low", 1));
  for (int i = 0; i < 30; ++i) add(sized(MakePod(fmt::format("high{}", i), 1).with_priority(9), i));
  pass(9min);
  EXPECT_EQ(evicted(), "");
  pass(3min);
  EXPECT_EQ(count_bound("high"), 30);
  EXPECT_EQ(count_bound("low"), 130);
}

TEST_F(Backlog, ASmallPodWithoutGpusReclaimsBehindOthersThatExceedTheGuarantee) {
  MakeQueue a("a");
  a.guaranteed["cpu"] = 32'000;
  configure(with_queues({a, MakeQueue("b")}));
  for (int i = 0; i < 3; ++i) add(MakeNode(fmt::format("n{}", i), 0).cpus(96));
  start(17, MakePod("borrower", 0).cpus(16).in_queue("b"));
  start(1, MakePod("own", 0).cpus(16).in_queue("a"));
  start(5, MakePod("large", 0).cpus(64).in_queue("a"));
  start(1, MakePod("small", 0).cpus(30).in_queue("a"));
  ASSERT_EQ(evicted(), "");
  remove("own0");
  run(5s);
  EXPECT_NE(evicted(), "");
}

TEST_F(Backlog, GuaranteesThatCannotBeMetLetTheLoopRest) {
  std::vector<QueueSpec> queues = {MakeQueue("default").safe_for(24h)};
  for (int i = 0; i < 120; ++i) queues.push_back(MakeQueue(fmt::format("q{}", i)).promised(1));
  configure(with_queues(queues));
  add_nodes(20, 8);
  start(160, MakePod("borrower", 1));
  for (int i = 0; i < 120; ++i) {
    add(MakePod(fmt::format("w{}", i), 1).in_queue(fmt::format("q{}", i)));
  }
  pass(2min);
  const std::uint64_t rounds = scheduler().rounds();
  pass(5min);
  EXPECT_LT(scheduler().rounds() - rounds, 100);
}

TEST_F(Backlog, ALargeGangIsNotCountedAgainForEachMemberThatComesOrGoes) {
  add_nodes(75, 8);
  const auto member = [](int i) { return MakePod(fmt::format("g{}", i), 1).in_gang("g", 600, i); };
  kube_scheduler_runs = false;
  const std::uint64_t rounds = scheduler().rounds();
  for (int i = 0; i < 600; ++i) {
    add(member(i));
    if (i >= 580) run(kStep);
  }
  EXPECT_LE(scheduler().rounds() - rounds, 12);
  kube_scheduler_runs = true;
  run(2s);
  EXPECT_EQ(count_bound("g"), 600);
}

}  // namespace
}  // namespace weft
