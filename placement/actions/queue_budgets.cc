#include "placement/actions/queue_budgets.h"

#include <algorithm>
#include <map>

namespace weft {

void QueueBudgets::refresh(Time now) {
  if (now < next_change_ && !state_.accounting().accounts().has_unmeasured_budgets()) return;
  next_change_ = now;
  tick(now);
}

Time QueueBudgets::tick(Time now) {
  if (next_change_ == kNever) return kNever;
  next_change_ = next_reset_ = kNever;
  Accounts& accounts = state_.accounting().accounts();
  std::map<QueueId, Time> spent;
  for (const auto& [queue, use] :
       measure_budgets(accounts.tree(), state_.accounting().ledger(), now)) {
    next_change_ = std::min(next_change_, use.changes_at(now));
    if (!use.is_spent()) continue;
    spent[queue] = use.resets_at;
    if (use.budget.gpu_hours > 0) next_reset_ = std::min(next_reset_, use.resets_at);
  }
  if (accounts.set_spent_budgets(std::move(spent))) {
    for (const auto& [sort_key, gang] : queue_.waiting()) queue_.mark_changed(gang);
  }
  return next_change_;
}

}  // namespace weft
