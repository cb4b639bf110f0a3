#include "placement/actions/backfill.h"

#include <algorithm>

#include "placement/actions/earliest_start.h"

namespace weft {

ActionResult Backfill::run(Attempt& attempt, Cycle& cycle) {
  if (cycle.is_behind_head || !attempt.unmet) return ActionResult::try_next_action;
  // Members beyond the gang's minimum are not worth idling GPUs for.
  const GangStatus& status = attempt.unmet->status;
  cycle.is_behind_head =
      status.shortfall(status.stage()) > 0 && reserve(attempt.gang, *attempt.unmet, cycle.now);
  return cycle.is_behind_head ? ActionResult::done : ActionResult::try_next_action;
}

// Returns whether the gang is now the queue head.
bool Backfill::reserve(Gang& gang, const Attempt::Unmet& unmet, Time now) {
  if (!admission_.is_within_limits(demand_of(unmet.ask), gang.scope())) return false;
  const Duration timeout = state_.settings().reservation_timeout;
  const bool has_lapsed = gang.reservation_backoff.is_waiting(now) || timeout == 0s;
  const Reservation* current = reservations_.find(gang, Reservation::Kind::queue_head);
  const bool is_valid = current != nullptr && !current->is_stale && current->from >= now &&
                        (!current->allocations.empty() || has_lapsed);

  if (!is_valid || now >= replan_at_) {
    auto key =
        FailedSearchCache::Key::of(FailedSearchCache::Search::reservation, gang, unmet.status, now);
    if (queue_.find_failure(key, gang, now) != nullptr) return false;
    const Duration cache_time = cache_time_for(state_.accounting().count_pods());
    std::optional<Reservation> found =
        find_earliest_start(state_, reservations_, admission_, gang, unmet.ask, now);
    if (!found && !is_valid) {
      queue_.failed_searches().add(std::move(key), {now, cache_time});
      return false;
    }
    const auto wait_of = [](const Reservation& each) {
      return std::pair(each.from, each.awaited_gpus);
    };
    const bool is_better = found && (current == nullptr || wait_of(*found) < wait_of(*current));
    if (is_better || !is_valid) {
      // Only progress toward the start renews the reservation.
      found->until = is_better || current->allocations.empty() ? now + timeout : current->until;
      if (found->from == kNever && has_lapsed) found->allocations.clear();
      reservations_.set_queue_head(std::move(found));
    }
    replan_at_ = now + cache_time;
  }
  lapse_if_idle(gang, now);
  return true;
}

// A reservation with no known start lapses for a while if it makes no progress, so that GPUs do not
// idle behind pods that never end. The gang stays the queue head, or the next gang would idle them.
void Backfill::lapse_if_idle(Gang& gang, Time now) {
  const Duration timeout = state_.settings().reservation_timeout;
  const Reservation& head = *reservations_.queue_head();
  if (head.from != kNever || timeout == 0s) return;
  if (!head.allocations.empty() && now < head.until) {
    gang.retry_at = std::min(gang.retry_at, head.until);
    return;
  }
  if (!head.allocations.empty()) {
    gang.reservation_backoff.wait({timeout, timeout}, now);
    Reservation lapsed = head;
    lapsed.allocations.clear();
    reservations_.set_queue_head(std::move(lapsed));
  }
  gang.retry_at = std::min(gang.retry_at, gang.reservation_backoff.until());
}

}  // namespace weft
