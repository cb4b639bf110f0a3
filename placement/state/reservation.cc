#include "placement/state/reservation.h"

namespace weft {

bool Reservation::is_delayed_by(Time start, Duration stay) const {
  if (status == Status::lapsed) return false;
  if (status == Status::far_off && (stay == Duration::max() || start == kNever)) return false;
  const Time due = due_at();
  return due == kNever || start == kNever || stay > due - start;
}

bool Reservation::needs_quota_of(const Pod& pod) const {
  return (is_for_quota && awaited.contains(pod.arrival)) ||
         (is_over_limit && pod.spec.terms.scavenger);
}

bool Reservation::counts_on(const Pod& pod, Time now) const {
  const auto is_occupied = [&](const Allocation& reserved) {
    return reserved.node == pod.allocation->node && !(reserved.gpus & pod.allocation->gpus).empty();
  };
  return awaited.contains(pod.arrival) || (from != kNever && pod.ends_by(now) <= from) ||
         std::ranges::any_of(allocations, is_occupied);
}

}  // namespace weft
