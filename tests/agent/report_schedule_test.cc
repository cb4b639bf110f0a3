#include "agent/report_schedule.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

struct Reporting : testing::Test {
  // Returns how many reports were written. `change` is called each second.
  int pass(Duration time, const std::function<void()>& change = [] {}) {
    int writes = 0;
    for (const Time end = now + time; now < end;) {
      report.as_of = now += 1s;
      change();
      if (!schedule.is_due(report, now)) continue;
      schedule.note_published(report, now);
      ++writes;
    }
    return writes;
  }

  void flip() {
    Time& since = report.pods["a"].idle_since;
    since = since == kNever ? now : kNever;
  }

  Time now{24h};
  ReportSchedule schedule{5min, 0, now};
  UtilizationReport report;
};

TEST_F(Reporting, AnEmptyNodeWritesNothingAndABusyOneItsTotalsHourly) {
  EXPECT_EQ(pass(5h), 0);
  EXPECT_EQ(pass(5h, [&] { ++report.pods["a"].totals.joules; }), 5);
}

TEST_F(Reporting, ATurnIsWrittenAtOnceUnlessThereWereManyLately) {
  EXPECT_EQ(pass(3s, [&] { flip(); }), 3);
  EXPECT_EQ(pass(10h, [&] { flip(); }), 40);
}

TEST_F(Reporting, AnAnswerAndItsWithdrawalAreNeverHeldBack) {
  pass(3s, [&] { flip(); });
  report.answers = now;
  EXPECT_EQ(pass(1s), 1);
  flip();
  EXPECT_EQ(pass(1s), 1);
  EXPECT_FALSE(schedule.published().pods.at("a").is_idle());
}

}  // namespace
}  // namespace weft
