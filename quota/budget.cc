#include "quota/budget.h"

namespace weft {

Time BudgetUse::changes_at(Time now) const {
  using Hours = std::chrono::duration<double, std::ratio<3600>>;
  if (is_spent() || gpus_in_use <= 0) return resets_at;
  const Hours left((budget.gpu_hours - gpu_hours) / gpus_in_use);
  return left < resets_at - now ? now + std::chrono::ceil<Duration>(left) : resets_at;
}

std::pair<std::chrono::sys_days, std::chrono::sys_days> find_period(Budget::Period period,
                                                                    Time now) {
  using std::chrono::days;
  const auto today = std::chrono::floor<days>(now);
  if (period == Budget::Period::day) return {today, today + days(1)};
  if (period == Budget::Period::week) {
    const auto monday = today - (std::chrono::weekday(today) - std::chrono::Monday);
    return {monday, monday + days(7)};
  }
  const std::chrono::year_month_day date(today);
  const std::chrono::year_month_day first = date.year() / date.month() / 1;
  return {first, first + std::chrono::months(1)};
}

std::string_view name_of(Budget::Period period) {
  if (period == Budget::Period::day) return "day";
  return period == Budget::Period::week ? "week" : "month";
}

std::map<QueueId, BudgetUse> measure_budgets(const QueueTree& tree, const Ledger& ledger,
                                             Time now) {
  std::map<QueueId, BudgetUse> budgets;
  for (QueueId leaf = 0; leaf < tree.queues().size(); ++leaf) {
    if (tree[leaf].leaf != leaf) continue;
    const std::string& name = tree[leaf].spec.name;
    for (const QueueId id : tree[leaf].path) {
      const std::optional<Budget>& budget = tree[id].spec.budget;
      if (!budget) continue;
      const auto [first, end] = find_period(budget->period, now);
      BudgetUse& use = budgets[id];
      use.budget = *budget;
      use.resets_at = end;
      use.gpu_hours += ledger.gpu_hours_since(name, first, now);
      use.gpus_in_use += ledger.gpus_in_use(name);
    }
  }
  return budgets;
}

}  // namespace weft
