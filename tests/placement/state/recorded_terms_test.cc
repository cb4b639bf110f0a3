// What becomes of the terms that a pod's owner has edited, with and without a saved copy.
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

constexpr Time kRestart(100h);

Settings team_queues() {
  MakeQueue team = MakeQueue("team").open_to("default").promised(4).limited(6);
  team.max_runtime = 10h;
  return with_queues({team, MakeQueue("other").open_to("other").promised(4), MakeQueue("open")});
}

Terms honest_terms() { return {.queue = "team", .runtime = 5h, .bound_at = kRestart - 1h}; }

PodSpec recorded(MakePod pod, const Terms& terms) {
  pod.on("n1").terms = terms;
  return pod;
}

// A scheduler that has just started among those pods.
class Restarted {
 public:
  explicit Restarted(const std::vector<PodSpec>& pods, TermsByUid saved = {}) {
    for (const PodSpec& pod : pods) scheduler.upsert_pod(pod, kRestart);
    scheduler.restore_terms(std::move(saved));
    scheduler.upsert_node(MakeNode("n1", 16));
    scheduler.configure(team_queues(), kRestart);
    scheduler.start(kRestart);
    scheduler.advance(kRestart);
  }

  const Terms& terms(const std::string& uid) const { return scheduler.pods().at(uid).spec.terms; }
  std::string queue(const std::string& uid) const {
    const QueueId id = scheduler.pods().at(uid).entry.charge.scope.queue;
    return scheduler.accounting().tree()[id].spec.name;
  }
  std::string take_edit_events() {
    std::string texts;
    for (const Effect& effect : scheduler.take_effects()) {
      const auto* event = std::get_if<Event>(&effect);
      if (event != nullptr && event->reason == "DecisionEdited") texts += event->text;
    }
    return texts;
  }

  Scheduler scheduler;
};

Terms edited_terms(const std::function<void(Terms&)>& edit) {
  Terms terms = honest_terms();
  edit(terms);
  return terms;
}

TEST(RecordedTerms, TheSavedOnesWinOverEveryEdit) {
  for (const Terms& edited : {edited_terms([](Terms& terms) { terms.queue = "open"; }),
                              edited_terms([](Terms& terms) { terms.runtime = 9h; }),
                              edited_terms([](Terms& terms) { terms.preemptible = false; }),
                              edited_terms([](Terms& terms) { terms.cost_center = "theirs"; }),
                              Terms{.bound_at = kRestart}}) {
    Restarted weft({recorded(MakePod("a", 2), edited)}, {{"a", honest_terms()}});
    EXPECT_EQ(weft.terms("a"), honest_terms());
    EXPECT_EQ(weft.queue("a"), "team");
    EXPECT_TRUE(mentions(weft.take_edit_events(), "annotations were changed"));

    weft.scheduler.upsert_pod(recorded(MakePod("a", 2), edited), kRestart);
    EXPECT_EQ(weft.terms("a"), honest_terms());
    EXPECT_EQ(weft.take_edit_events(), "");
    EXPECT_EQ(Scheduler(weft.scheduler.snapshot()).pods().at("a").spec.terms, honest_terms());
  }
}

TEST(RecordedTerms, AreReducedToWhatTheQueueAllows) {
  struct Case {
    Terms edited, expected;
    std::string_view event;
  };
  const Terms capped = edited_terms([](Terms& terms) { terms.runtime = 10h; });
  const Time long_ago = kRestart - 50h;
  for (const auto& [edited, expected, event] : std::vector<Case>{
           {edited_terms([](Terms& terms) { terms.queue = "other"; }), honest_terms(),
            R"("other" is closed to its namespace)"},
           {edited_terms([](Terms& terms) { terms.runtime = 99h; }), capped, "maxRuntime of 10h"},
           {edited_terms([](Terms& terms) { terms.runtime.reset(); }), capped, "maxRuntime of 10h"},
           {edited_terms([](Terms& terms) { terms.bound_at = kRestart + 9h; }),
            edited_terms([](Terms& terms) { terms.bound_at = kRestart; }), "in the future"},
           {edited_terms([](Terms& terms) { terms.preemptible = false; }), honest_terms(),
            "so it is preemptible"},
           {{.bound_at = kRestart}, {.runtime = 10h, .bound_at = kRestart}, "maxRuntime of 10h"},
           // This pod may be honest, so it gets notice.
           {{.queue = "team", .bound_at = long_ago},
            {.queue = "team", .runtime = 51h, .bound_at = long_ago},
            "maxRuntime of 10h"}}) {
    Restarted weft({recorded(MakePod("a", 6), edited)});
    // A pod that is created on its node after the start is reviewed likewise.
    weft.scheduler.upsert_pod(recorded(MakePod("b", 6), edited), kRestart);
    for (const std::string uid : {"a", "b"}) {
      EXPECT_EQ(weft.terms(uid), expected) << event;
      EXPECT_EQ(weft.queue(uid), "team") << event;
    }
    EXPECT_TRUE(mentions(weft.take_edit_events(), event));
  }
}

TEST(RecordedTerms, AnUnknownQueueAndAClosedOneLeadToTheNamespaces) {
  const Terms edited = edited_terms([](Terms& terms) { terms.queue = "nonsense"; });
  EXPECT_EQ(Restarted({recorded(MakePod("a", 2).in_queue("other"), edited)}).queue("a"), "team");
}

TEST(RecordedTerms, TheGuaranteeGoesToSavedPodsThenToTheOldestWholeGangs) {
  const auto firm = [](Duration age) {
    return Terms{.queue = "team", .preemptible = false, .runtime = 9h, .bound_at = kRestart - age};
  };
  const Restarted weft(
      {recorded(MakePod("young", 1), firm(1h)),
       recorded(MakePod("g-0", 1).in_gang("g", 2), firm(3h)),
       recorded(MakePod("g-1", 1).in_gang("g", 2), firm(3h)), recorded(MakePod("old", 1), firm(4h)),
       recorded(MakePod("saved", 2), firm(1min))},
      {{"saved", firm(1min)}});
  std::string preemptible;
  for (const std::string uid : {"young", "g-0", "g-1", "old", "saved"}) {
    if (weft.terms(uid).preemptible) preemptible += uid + ' ';
  }
  EXPECT_EQ(preemptible, "g-0 g-1 ");
}

TEST(RecordedTerms, SavedOnesOutliveAChangeOfTheSettings) {
  const Terms granted{.queue = "other", .preemptible = false, .bound_at = kRestart - 50h};
  Restarted weft({recorded(MakePod("a", 8), granted)}, {{"a", granted}});
  EXPECT_EQ(weft.terms("a"), granted);
  EXPECT_EQ(weft.take_edit_events(), "");
  EXPECT_EQ(Scheduler(weft.scheduler.snapshot()).pods().at("a").spec.terms, granted);
}

TEST(RecordedTerms, AnEditAndARestartEscapeNeitherTheLimitNorTheRuntime) {
  World world;
  world.configure(team_queues());
  world.add(MakeNode("n1", 16));
  world.add(MakePod("a", 6));
  world.run();
  world.edit("a",
             [](PodSpec& pod) { pod.terms = {.queue = "other", .bound_at = pod.terms.bound_at}; });
  world.run();
  EXPECT_TRUE(mentions(world.why("a"), "annotations were changed"));
  world.restart();
  world.add(MakePod("b", 1));
  world.pass(9h);
  EXPECT_EQ(world.where("b"), "OverQuota");
  world.pass(61min);
  EXPECT_EQ(world.evicted(), "a");
}

}  // namespace
}  // namespace weft
