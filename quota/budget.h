// Measures the queues' budgets of GPU-hours against the ledger.
#pragma once

#include <map>

#include "quota/ledger.h"
#include "quota/queue_tree.h"

namespace weft {

// What a queue and those below it have used in the current period.
struct BudgetUse {
  Budget budget;
  double gpu_hours = 0;
  double gpus_in_use = 0;
  Time resets_at;

  bool is_spent() const { return gpu_hours >= budget.gpu_hours; }
  // When `is_spent` changes, if the same GPUs stay in use. It is no later than the reset.
  Time changes_at(Time now) const;
};

// Periods are in UTC, and a week starts on Monday. Returns the first day, and the day after the
// last.
std::pair<std::chrono::sys_days, std::chrono::sys_days> find_period(Budget::Period period,
                                                                    Time now);

// "day", "week" or "month".
std::string_view name_of(Budget::Period period);

// It has an entry for each queue that states a budget, and none for an implicit leaf.
std::map<QueueId, BudgetUse> measure_budgets(const QueueTree& tree, const Ledger& ledger, Time now);

}  // namespace weft
