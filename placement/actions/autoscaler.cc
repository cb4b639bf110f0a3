#include "placement/actions/autoscaler.h"

#include <algorithm>
#include <utility>

namespace weft {

Time Autoscaler::tick(Time now) {
  std::set<std::string> wanted;
  const auto keep = [&](const Allocation& allocation) {
    const Node& node = state_.cluster()[allocation.node];
    if (node.exists) wanted.insert(node.spec.name);
  };
  for (const auto& [arrival, pod] : reconciler_.holders()) keep(*pod->allocation);
  for (const Reservation& each : reservations_.all()) {
    if (each.keeps_gpus_idle()) std::ranges::for_each(each.allocations, keep);
  }
  for (const WindowReservation& each : reservations_.windows().all()) {
    if (each.window.is_booking() && each.keeps_gpus_idle()) {
      std::ranges::for_each(each.allocations, keep);
    }
  }
  for (NodeMarks* marks : {&marks_, &karpenter_marks_}) {
    for (NodeMark& mark : marks->review(wanted, now)) outbox_.add(std::move(mark));
  }
  return is_unsettled() ? now + NodeMarks::kReviewPeriod : kNever;
}

void Autoscaler::forget(const std::string& node) {
  marks_.forget(node);
  karpenter_marks_.forget(node);
}

void Autoscaler::observe(NodeSpec& node) {
  // A review reads every hold, so a node update starts none while one is already scheduled.
  const bool is_review_scheduled = is_unsettled();
  marks_.observe(node.name, std::exchange(node.mark, ScaleDownMark::none));
  karpenter_marks_.observe(node.name, std::exchange(node.karpenter_mark, ScaleDownMark::none));
  if (is_review_scheduled || !is_unsettled()) return;
  timers_.set_no_later_than(TimerQueue::PeriodicActions(), state_.accounting().now() + 1ms);
}

}  // namespace weft
