#include "placement/state/timer_queue.h"

#include "base/overloaded.h"

namespace weft {

void TimerQueue::set(Target target, Time at) {
  const auto [deadline, arrival] = slot_of(target);
  if (deadline == at) return;
  if (deadline != kNever) timers_.erase({deadline, arrival});
  deadline = at;
  if (at != kNever) timers_.emplace(std::pair(at, arrival), target);
}

void TimerQueue::set_no_later_than(Target target, Time at) {
  if (at < slot_of(target).first) set(target, at);
}

std::optional<TimerQueue::Target> TimerQueue::pop_due(Time now) {
  if (timers_.empty() || next() > now) return std::nullopt;
  const Target target = timers_.begin()->second;
  cancel(target);
  return target;
}

std::pair<Time&, std::uint64_t> TimerQueue::slot_of(Target target) {
  using Slot = std::pair<Time&, std::uint64_t>;
  return std::visit(
      Overloaded{[](Pod* pod) { return Slot(pod->timer_at, pod->arrival); },
                 [](Gang* gang) { return Slot(gang->timer_at, gang->sort_key.arrival); },
                 [this](PeriodicActions) { return Slot(periodic_at_, 0); }},
      target);
}

}  // namespace weft
