#include "placement/actions/reservation_lapse.h"

#include <algorithm>

namespace weft {
namespace {

using Status = Reservation::Status;

Time firm_until(const Gang& gang, const Settings& settings) {
  const Duration first =
      std::max<Duration>({settings.reservation_horizon, settings.reservation_timeout, 1min});
  return std::max(gang.reservation_gained_at, overdue_at(gang, settings)) +
         backoff(gang.outlasting_pods_ended, first, std::max<Duration>(first, 3650 * 24h));
}

// Returns when the status changes next.
Time lapse_if_idle(Reservation& head, Duration timeout, Time now) {
  Gang& gang = *head.owner;
  Backoff& lapse = gang.reservation_backoff;
  const Time lapses_at = std::max(gang.reservation_gained_at, lapse.until()) + timeout;
  if (now < lapses_at && !lapse.is_waiting(now)) return lapses_at;
  head.status = Status::lapsed;
  if (timeout == 0s) return kNever;
  if (!lapse.is_waiting(now)) lapse.wait({timeout, timeout}, now);
  return lapse.until();
}

}  // namespace

Time overdue_at(const Gang& gang, const Settings& settings) {
  const Time since = gang.waiting_since();
  return since == kNever ? kNever : since + settings.max_wait;
}

void review_lapse(Reservation& head, const Settings& settings, Time now) {
  Gang& gang = *head.owner;
  head.is_firm = now >= overdue_at(gang, settings);
  head.status = Status::full;
  Time review_at = kNever;
  if (head.not_before > now + settings.reservation_horizon) {
    head.status = Status::far_off;
    gang.reservation_gained_at = review_at = head.not_before - settings.reservation_horizon;
  } else if (head.from != kNever) {
    gang.reservation_gained_at = now;
  } else if (head.is_firm) {
    review_at = firm_until(gang, settings);
  } else {
    review_at = lapse_if_idle(head, settings.reservation_timeout, now);
  }
  gang.retry_at = std::min(gang.retry_at, review_at);
}

void review_outlasting_pods(Gang& gang, const State& state, Reservations& reservations, Time now) {
  // If those pods do end, this cluster's jobs run longer than the gang waited, so it waits twice as
  // long the next time.
  const auto has_ended = [&](const std::string& uid) {
    const Pod* pod = state.find_pod(uid);
    return pod == nullptr || !pod->allocation;
  };
  if (std::erase_if(gang.outlasting_pods, has_ended) > 0 && gang.outlasting_pods.empty()) {
    ++gang.outlasting_pods_ended;
  }

  const Reservation* head = reservations.find(gang, Reservation::Kind::queue_head);
  if (head == nullptr || !head->is_firm || head->from != kNever || head->status != Status::full ||
      now < firm_until(gang, state.settings())) {
    return;
  }
  for (const Pod* pod : state.accounting().all_pods()) {
    if (head->awaited.contains(pod->arrival) && pod->ends_by(now) == kNever) {
      gang.outlasting_pods.insert(pod->uid());
    }
  }
  gang.reservation_gained_at = now;
  reservations.mark_heads_stale([&](const Reservation& each) { return each.owner == &gang; });
}

}  // namespace weft
