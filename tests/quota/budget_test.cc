#include "quota/budget.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(Budgets, PeriodsFollowTheCalendarInUtc) {
  using Period = Budget::Period;
  const std::vector<std::tuple<Period, std::string, std::string>> cases = {
      {Period::day, "2028-02-29T23:59:59Z", "2028-02-29 2028-03-01"},
      {Period::week, "2027-01-03T12:00:00Z", "2026-12-28 2027-01-04"},
      {Period::week, "2027-01-04T00:00:00Z", "2027-01-04 2027-01-11"},
      {Period::month, "2026-12-31T23:00:00Z", "2026-12-01 2027-01-01"},
      {Period::month, "2027-02-01T00:30:00+01:00", "2027-01-01 2027-02-01"},
  };
  for (const auto& [period, now, expected] : cases) {
    const auto [first, end] = find_period(period, parse_time(now));
    EXPECT_EQ(
        format_seconds(first).substr(0, 11).replace(10, 1, " ") + format_seconds(end).substr(0, 10),
        expected);
  }
}

TEST(Budgets, AParentCountsItsOwnPodsAndItsChildrensInThisPeriodOnly) {
  const QueueTree tree({{.name = "org", .budget = Budget{100, Budget::Period::month}},
                        {.name = "team", .parent = "org", .budget = Budget{8, Budget::Period::day}},
                        {.name = "other"}});
  const Time start = parse_time("2027-01-31T20:00:00Z");
  Ledger ledger;
  for (const char* queue : {"org", "team", "other"}) ledger.start({{queue}, 2 * kWholeGpu}, start);
  const Time now = start + 7h;
  const auto check = [&](const Ledger& measured) {
    const std::map<QueueId, BudgetUse> budgets = measure_budgets(tree, measured, now);
    ASSERT_EQ(budgets.size(), 2U);
    EXPECT_DOUBLE_EQ(budgets.at(0).gpu_hours, 12);
    EXPECT_DOUBLE_EQ(budgets.at(1).gpu_hours, 6);
  };
  check(ledger);
  EXPECT_EQ(measure_budgets(tree, ledger, now).at(1).changes_at(now), now + 1h);

  LedgerCopy saved{.as_of = now, .pages = ledger.take_changes(now)};
  check(ledger);
  saved.sum_pages_before(std::chrono::floor<std::chrono::days>(now));
  Ledger restored;
  restored.restore(saved);
  check(restored);
}

}  // namespace
}  // namespace weft
