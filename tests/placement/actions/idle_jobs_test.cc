// The queue setting `idle`.

#include <random>

#include "base/text.h"
#include "tests/placement/idle_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using IdleAction = IdlePolicy::Action;

struct IdleWorld : MeasuredWorld {
  // Two nodes of 2 GPUs. Queue "lab" is guaranteed them all.
  void set_up(IdleAction action) {
    configure(with_queues(
        {idle_after_an_hour(MakeQueue("lab").promised(4), action), MakeQueue("guests")}));
    add_nodes(2, 2);
  }

  // "nb0" on n1 is idle from now on, and "nb1" on n2 is busy.
  void start_notebooks(IdleAction action, const MakePod& like = MakePod("nb", 2)) {
    set_up(action);
    start(2, MakePod(like).in_queue("lab"));
    turn_idle("nb0");
  }

  void submit(int count = 1) { start(count, MakePod("w", 2).in_queue("guests")); }
};

struct IdlePods : testing::Test, IdleWorld {};

TEST_F(IdlePods, AreOnlyWarnedUnderWarn) {
  start_notebooks(IdleAction::warn);
  submit();
  pass(59min);
  EXPECT_EQ(reasons_for("nb0"), "");
  pass_with_reports(5h);
  EXPECT_EQ(reasons_for("nb0") + reasons_for("nb1") + evicted(), "GpusIdle ");
  EXPECT_TRUE(mentions(why("nb0"), "Queue lab allows 1h. weft does not evict it"));
}

TEST_F(IdlePods, AreWarnedAndThenEvictedOnlyForAWaitingJob) {
  start_notebooks(IdleAction::evict_first);
  pass(55min);
  EXPECT_TRUE(mentions(why("nb0"), "a waiting job may evict it from"));
  pass_with_reports(5h);
  EXPECT_EQ(evicted(), "");
  submit(2);
  pass_with_reports(5h);
  EXPECT_EQ(evicted() + ' ' + where("w0") + ' ' + where("w1"), "nb0 n1:0,1 NoRoom");
  EXPECT_EQ(reasons_for("nb0"), "GpusIdle EvictedAsIdle ");
}

TEST_F(IdlePods, GiveWayToAJobThatWaitedBeforeTheyWereDue) {
  start_notebooks(IdleAction::evict_first);
  submit();
  pass(59min);
  EXPECT_EQ(evicted(), "");
  pass(2min);
  EXPECT_EQ(where("w0"), "n1:0,1");
}

TEST_F(IdlePods, AreEvictedForNoOneUnderEvict) {
  start_notebooks(IdleAction::evict);
  pass(59min);
  EXPECT_EQ(evicted(), "");
  pass(2min);
  EXPECT_EQ(evicted() + ' ' + reasons_for("nb0"), "nb0 GpusIdle EvictedAsIdle ");
}

TEST_F(IdlePods, GoBeforeScavengersAndBorrowers) {
  configure(with_queues({idle_after_an_hour(MakeQueue("lab").promised(2), IdleAction::evict_first),
                         MakeQueue("guests"), MakeQueue("owners").promised(4)}));
  add_nodes(3, 2);
  start(1, MakePod("nb", 2).in_queue("lab"));
  start(1, MakePod("borrower", 2).in_queue("guests"));
  start(1, MakePod("scavenger", 2).in_queue("guests").scavenger());
  turn_idle("nb0");
  pass(61min);
  start(1, MakePod("owner", 2).in_queue("owners"));
  pass(10s);
  EXPECT_EQ(evicted(), "nb0");
}

// Queue "lab" has "nb0", which is idle, and "nb1", which is busy, on the only node of 4 GPUs.
TEST_F(IdlePods, DoNotMakeTheirQueuesBusyPodsLookBorrowed) {
  for (const auto& [promised, victims] : {std::pair(2, ""), {0, "nb0 nb1"}}) {
    IdleWorld world;
    world.configure(with_queues(
        {idle_after_an_hour(MakeQueue("lab").promised(promised), IdleAction::evict_first),
         MakeQueue("owners").promised(4)}));
    world.add_nodes(1, 4);
    world.start(2, MakePod("nb", 2).in_queue("lab"));
    world.add(MakeNode("small", 2));
    world.turn_idle("nb0");
    world.pass(61min);
    world.start(1, MakePod("owner", 4).in_queue("owners"));
    world.pass(1min);
    EXPECT_EQ(world.evicted(), victims);
  }
}

TEST_F(IdlePods, AreSparedIfTheConfirmationShowsWorkSinceTheWarning) {
  start_notebooks(IdleAction::evict_first);
  pass(65min);
  measured["nb0"].idle_since = now() - 8min;
  add(MakePod("w", 2).in_queue("guests"));
  // With each new node the waiting pod is tried again, also before the next periodic action.
  for (int i = 0; i < 60; ++i) {
    add(MakeNode("small" + std::to_string(i), 1));
    run(kStep);
  }
  EXPECT_EQ(evicted(), "");
}

TEST_F(IdlePods, GoFirstAndLeaveTheOtherVictimsToANewLeader) {
  configure(with_queues({idle_after_an_hour(MakeQueue("lab"), IdleAction::evict_first)}));
  add_nodes(1, 4);
  start(2, MakePod("nb", 2).in_queue("lab"));
  turn_idle("nb1");
  pass(61min);
  fate = [](const PodWrite& write) { return write.pod.uid == "nb0" ? Fate::lost : Fate::served; };
  start(1, MakePod("urgent", 4).in_queue("lab").with_priority(1));
  pass(5s);
  ASSERT_EQ(evicted(), "nb1");
  restart();
  EXPECT_TRUE(scheduler().pods().at("nb0").is_victim());
}

TEST_F(IdlePods, FreeTheirQueuesQuotaToo) {
  configure(
      with_queues({idle_after_an_hour(MakeQueue("lab").limited(2), IdleAction::evict_first)}));
  add_nodes(2, 2);
  start(2, MakePod("nb", 2).in_queue("lab"));
  turn_idle("nb0");
  pass(61min);
  EXPECT_EQ(evicted() + ' ' + std::to_string(count_bound("nb1")), "nb0 1");
}

TEST_F(IdlePods, OfAGangGoTogetherAndOnlyOnceAllAreIdle) {
  set_up(IdleAction::evict_first);
  add(MakePod("launcher", 0).in_gang("g", 3, 2).in_queue("lab"));
  start(2, MakePod("g", 2).in_gang("g", 3).in_queue("lab"));
  turn_idle("g0");
  submit();
  pass_with_reports(3h);
  EXPECT_EQ(reasons_for("g0") + evicted(), "");
  turn_idle("g1");
  pass(61min);
  EXPECT_EQ(evicted(), "g1 g0 launcher");
}

TEST_F(IdlePods, GetTheirFullNoticeFromANewLeader) {
  start_notebooks(IdleAction::evict);
  pass(58min);
  restart(10min);
  pass(5min);
  EXPECT_EQ(evicted(), "");
  pass(2min);
  EXPECT_EQ(evicted(), "nb0");
}

TEST_F(IdlePods, AreTimedRightlyWhenTheirNodesClockIsWrong) {
  agent_skew = -50min;
  start_notebooks(IdleAction::evict);
  pass(59min);
  EXPECT_EQ(evicted(), "");
  pass(2min);
  EXPECT_EQ(evicted(), "nb0");
}

TEST_F(IdlePods, AreNotTakenBackByTheirReplacements) {
  const MakePod notebook = MakePod("nb", 2).owned_by("notebook");
  start_notebooks(IdleAction::evict, notebook);
  submit();
  pass(61min);
  PodSpec again = MakePod(notebook).in_queue("lab");
  add(again);
  pass(1h);
  EXPECT_EQ(evicted() + ' ' + reasons_for("nb"), "nb0 ReplacesIdlePod ");
  remove("nb");
  again.ref.uid = again.ref.name = "wanted";
  add(again);
  pass(1min);
  EXPECT_EQ(where("wanted"), "n1:0,1");
}

TEST_F(IdlePods, AreNotTakenBackByTheReplacementWhenASiblingWaits) {
  start_notebooks(IdleAction::evict_first, MakePod("nb", 2).owned_by("set"));
  add(MakePod("sibling", 2).owned_by("set").in_queue("lab"));
  pass(61min);
  add(MakePod("replacement", 2).owned_by("set").in_queue("lab"));
  run();
  EXPECT_EQ(reasons_for("sibling") + "/ " + reasons_for("replacement"), "/ ReplacesIdlePod ");
}

TEST_F(IdlePods, LeaveTheirGpusToOthersForAWhileUnderEvict) {
  start_notebooks(IdleAction::evict, MakePod("nb", 2).owned_by("notebook"));
  pass(61min);
  add(MakePod("replacement", 2).owned_by("notebook").in_queue("lab"));
  pass(10min);
  restart();
  pass(40min);
  EXPECT_TRUE(mentions(why("replacement"), "evicted as idle, and backs off until"));
  pass(11min);
  EXPECT_EQ(where("replacement"), "n1:0,1");
}

TEST_F(IdlePods, IncludeThoseInACrashLoopButNotThoseThatStillStart) {
  start_notebooks(IdleAction::evict);
  turn_idle("nb1");
  edit("nb0", [](PodSpec& pod) { pod.running_since = kNever; });
  edit("nb1", [](PodSpec& pod) { pod.is_starting = true; });
  pass(61min);
  EXPECT_EQ(evicted(), "nb0");
}

TEST_F(IdlePods, CountInTheLedgerOnceAlsoAfterTheyEnd) {
  set_up(IdleAction::warn);
  Topology topology = Topology::alike(2);
  topology.mode = AgentMode::discover;
  add(MakeNode("n1", 2).wired(topology));
  start(1, MakePod("nb", 2).in_queue("lab").on("n1", {0, 1}));
  for (const int hours : {1, 1, 2}) {
    if (hours == 2) remove("nb0");
    run();
    measured["nb0"].totals = {hours * 1h, hours * 1'800'000L};
    report("n1");
    run();
    add(MakeNode("n1", 2).wired(topology));  // Someone removes the annotation.
  }
  const LedgerRow row = scheduler().take_ledger_changes(now())->pages.begin()->second.at(0);
  EXPECT_EQ(std::pair(row.idle_gpu_hours, row.measured_kwh), std::pair(4.0, 1.0));
}

// Each case happens a minute before the pod would be evicted.
struct SparedPods : IdlePods, testing::WithParamInterface<std::tuple<IdleAction, std::string>> {
  void interfere(const std::string& how) {
    if (how == "busy") measured.clear();
    if (how == "dead_agent") dead_agents = {"n1"};
    if (how == "budget") add(PdbSpec{.ns = "default", .name = "b", .selector = LabelSelector()});
    if (how == "evictions_off") settings.evictions = false;
    if (how == "setting_removed") {
      settings = with_queues({MakeQueue("lab").promised(4), MakeQueue("guests")});
    }
    configure(settings);
  }
};
INSTANTIATE_TEST_SUITE_P(
    , SparedPods,
    testing::Combine(testing::Values(IdleAction::evict_first, IdleAction::evict),
                     testing::Values("busy", "dead_agent", "budget", "evictions_off",
                                     "setting_removed", "non_preemptible")));

TEST_P(SparedPods, AreNotEvicted) {
  const auto& [action, how] = GetParam();
  start_notebooks(action,
                  how == "non_preemptible" ? MakePod("nb", 2).non_preemptible() : MakePod("nb", 2));
  submit();
  pass(59min);
  interfere(how);
  pass_with_reports(3h);
  EXPECT_EQ(evicted() + reasons_for("nb0"), "GpusIdle ");
  EXPECT_EQ(reasons_for("n1"), how == "dead_agent" ? "IdleUnconfirmed " : "");
}

struct LateEvictions : IdlePods, testing::WithParamInterface<IdleAction> {};
INSTANTIATE_TEST_SUITE_P(, LateEvictions,
                         testing::Values(IdleAction::evict_first, IdleAction::evict));

TEST_P(LateEvictions, AreDroppedIfThePodTurnsBusyMeanwhile) {
  start_notebooks(GetParam());
  if (GetParam() == IdleAction::evict_first) submit();
  fate = [](const PodWrite& write) {
    return std::holds_alternative<PodWrite::Evict>(write.action) ? Fate::lost : Fate::served;
  };
  pass(61min);
  ASSERT_TRUE(scheduler().pods().at("nb0").is_victim());
  measured.clear();
  report("n1");
  pass(5s);
  fate = [](const PodWrite&) { return Fate::served; };
  pass(1h);
  EXPECT_EQ(evicted(), "");
}

TEST_P(LateEvictions, OfAGangRestOnNoOldConfirmation) {
  for (const Fate failure : {Fate::refused, Fate::lost}) {
    IdleWorld world;
    world.set_up(GetParam());
    world.start(2, MakePod("g", 2).in_gang("g", 2).in_queue("lab"));
    for (const std::string uid : {"g0", "g1"}) world.turn_idle(uid);
    if (GetParam() == IdleAction::evict_first) world.submit();
    world.fate = [&](const PodWrite& write) {
      return std::holds_alternative<PodWrite::Evict>(write.action) ? failure : Fate::served;
    };
    world.pass(61min);
    world.dead_agents = {"n1", "n2"};
    world.pass(35s);
    world.fate = [](const PodWrite&) { return Fate::served; };
    world.pass(1h);
    EXPECT_EQ(world.evicted(), "");
    world.dead_agents.clear();
    world.pass_with_reports(2h);
    EXPECT_EQ(split(world.evicted(), ' ').size(), 2U);
  }
}

// Agents report turns late or die, weft restarts, and gangs and lone pods come and go.
void play_random_step(MeasuredWorld& world, int step, std::mt19937& random) {
  const int size = 1 + static_cast<int>(random() % 3);
  MakePod like("j" + std::to_string(step) + '-', 1 + static_cast<int>(random() % 3));
  if (size > 1) like.in_gang(like.ref.name, size);
  if (world.pods().size() < 16) {
    world.start(size, like.in_queue(random() % 2 == 0 ? "q0" : "q1"));
  }
  for (const auto& [uid, pod] : std::map(world.pods())) {
    if (pod.node.empty() || random() % 3 != 0) continue;
    Time& since = world.measured[uid].idle_since;
    since = random() % 5 == 0 ? kNever : std::min(since, world.now());
  }
  world.dead_agents = {"n" + std::to_string(random() % 8)};
  if (random() % 10 == 0) world.restart(30s);
  world.pass_with_reports(20min);
  world.pass(1min);
}

TEST(RandomIdleness, NeverCostsABusyJobItsGpus) {
  int evictions = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    MeasuredWorld world;
    world.configure(
        with_queues({MeasuredWorld::idle_after_an_hour(MakeQueue("q0"), IdleAction::evict_first),
                     MeasuredWorld::idle_after_an_hour(MakeQueue("q1"), IdleAction::evict)}));
    world.add_nodes(4, 4);
    world.sent = [&](const PodWrite& write) {
      if (!std::holds_alternative<PodWrite::Evict>(write.action)) return;
      ++evictions;
      const std::string job = write.pod.uid.substr(0, write.pod.uid.find('-') + 1);
      for (const auto& [uid, pod] : world.pods()) {
        if (!uid.starts_with(job)) continue;
        EXPECT_LE(world.measured[uid].idle_since, world.now() - 1h) << uid << " of seed " << seed;
      }
    };
    for (int step = 0; step < 60; ++step) play_random_step(world, step, random);
  }
  EXPECT_GT(evictions, 200);
}

}  // namespace
}  // namespace weft
