// Paused queues, budgets and expedited workloads. The tests begin at 01:00.

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Levers : testing::Test, BusyWorld {
  void set_parent(bool paused, std::optional<Budget> budget = {}) {
    MakeQueue parent("org");
    parent.paused = paused;
    parent.budget = budget;
    configure(with_queues(
        {parent.promised(16), MakeQueue("team").under("org").promised(16), MakeQueue("other")}));
    run();
  }

  void expedite(const std::string& name, bool is_gang, Duration for_how_long = 24h) {
    settings.expedited = {{"default", name, is_gang, now(), now() + for_how_long}};
    configure(settings);
    run();
  }

  // As the service saves it.
  void save_ledger() {
    LedgerCopy changes = scheduler().take_ledger_changes(now()).value();
    changes.pages.merge(ledger.pages);
    ledger = std::move(changes);
  }

  static MakePod of_team(const std::string& name, int gpus) {
    return MakePod(name, gpus).in_queue("team");
  }
};

TEST_F(Levers, PausedWorkReservesAndEvictsNothing) {
  add_nodes(1, 8);
  set_parent(true);
  start(1, MakePod("borrower", 4).in_queue("other"));
  start(1, of_team("big", 8));
  start(1, MakePod("later", 4).in_queue("other"));
  run(3s);
  EXPECT_EQ(where("big0"), "Paused");
  EXPECT_TRUE(mentions(why("big0"), "Its queue team is under queue org, which is paused"));
  EXPECT_EQ(count_bound("later"), 1);
  EXPECT_EQ(evicted(), "");
  set_parent(false);
  run(3s);
  EXPECT_EQ(count_bound("big"), 1);
}

TEST_F(Levers, APausedHeadGivesUpItsReservation) {
  add_nodes(1, 8);
  set_parent(false);
  start(1, of_team("running", 4));
  start(1, of_team("head", 8));
  start(1, MakePod("behind", 4).in_queue("other"));
  EXPECT_EQ(where("behind0"), "Reserved");
  set_parent(true);
  EXPECT_EQ(count_bound("behind") + count_bound("running"), 2);
}

TEST_F(Levers, APausedGangGetsItsReplacementsAndDoesNotGrow) {
  add_nodes(2, 8);
  set_parent(false);
  start(2, of_team("g", 2).in_gang("g", 2).controlled());
  set_parent(true);
  add(of_team("g5", 2).in_gang("g", 2, 5).controlled());
  run();
  EXPECT_EQ(where("g5"), "Paused");
  remove("g1");
  add(of_team("g1again", 2).in_gang("g", 2, 1).controlled());
  run(3s);
  EXPECT_EQ(count_bound("g"), 2);
  EXPECT_EQ(count_bound("g1again"), 1);
}

TEST_F(Levers, ABudgetStopsNewWorkAcrossAFailoverAndResetsByItself) {
  add_nodes(2, 8);
  set_parent(false, Budget{100, Budget::Period::week});  // The week ends after the fourth day.
  start(1, of_team("first", 4));
  pass(25h - 1min);
  start(1, of_team("within", 0));
  pass(2min);
  start(1, of_team("late", 1));
  EXPECT_EQ(count_bound("within"), 1);
  EXPECT_EQ(where("late0"), "OverBudget");
  EXPECT_TRUE(mentions(why("late0"),
                       "budget of 100 GPU-hours for this week, and admits nothing "
                       "new until 1970-01-05T00:00:00Z"));
  finish("first0");
  pass(48h);
  save_ledger();
  ledger.sum_pages_before(std::chrono::floor<std::chrono::days>(now()));
  restart();
  run(3s);
  EXPECT_EQ(where("late0"), "OverBudget");
  EXPECT_EQ(Scheduler(scheduler().snapshot()).forecast("late0", now()).admitted_from, Time(96h));
  pass(Time(96h) + 5s - now());
  EXPECT_EQ(count_bound("late"), 1);
  EXPECT_EQ(evicted(), "");
}

TEST_F(Levers, ARaisedBudgetAdmitsAtOnce) {
  add_nodes(1, 8);
  set_parent(false, Budget{0, Budget::Period::day});
  start(1, of_team("job", 1));
  EXPECT_EQ(where("job0"), "OverBudget");
  set_parent(false, Budget{10, Budget::Period::day});
  EXPECT_EQ(count_bound("job"), 1);
}

TEST_F(Levers, AnExpeditedGangGoesFirstAndGainsNoPriority) {
  add_nodes(1, 8);
  start(1, MakePod("running", 8).with_priority(1));
  start(3, MakePod("older", 8).with_priority(1).polite());
  start(2, MakePod("g", 4).in_gang("g", 2));
  expedite("g", true);
  EXPECT_EQ(scheduler().forecast("default/g", now()).queue_position, 1);
  restart();
  run(3s);
  EXPECT_EQ(evicted(), "");
  finish("running0");
  run();
  EXPECT_EQ(count_bound("g"), 2);
}

TEST_F(Levers, AnEntryExpiresAndCatchesNoLaterPodOfThatName) {
  add_nodes(1, 8);
  start(1, MakePod("running", 8));
  start(1, MakePod("older", 8));
  start(1, MakePod("job", 8));
  const auto position = [&] { return scheduler().forecast("job0", now()).queue_position; };
  expedite("job0", false, 1h);
  EXPECT_EQ(position(), 1);
  pass(61min);
  EXPECT_EQ(position(), 2);
  expedite("job0", false);
  remove("job0");
  run();
  start(1, MakePod("job", 8));
  EXPECT_EQ(position(), 2);
}

TEST_F(Levers, ExpeditingTakesNothingFromAnotherQueue) {
  add_nodes(1, 8);
  set_parent(false);
  start(1, of_team("running", 8));
  start(1, MakePod("favoured", 8).in_queue("other"));
  start(1, of_team("guaranteed", 8));
  expedite("favoured0", false);
  finish("running0");
  run();
  EXPECT_EQ(count_bound("guaranteed"), 1);
}

}  // namespace
}  // namespace weft
