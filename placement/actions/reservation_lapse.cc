#include "placement/actions/reservation_lapse.h"

#include <algorithm>

namespace weft {
namespace {

using Status = Reservation::Status;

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
    review_at = head.until;
  } else {
    review_at = lapse_if_idle(head, settings.reservation_timeout, now);
  }
  gang.retry_at = std::min(gang.retry_at, review_at);
}

// The gang waits a horizon for each pod. It waits longer for one that started when the gang was
// long overdue, so that it starts in the end however long the cluster's jobs run.
Time given_up_at(const Pod& pod, Time overdue, const Settings& settings) {
  if (overdue == kNever || pod.phase != Phase::bound) return kNever;
  const Time since = std::max(overdue, pod.spec.terms.bound_at);
  return since +
         std::max({settings.reservation_horizon, settings.reservation_timeout, since - overdue});
}

}  // namespace weft
