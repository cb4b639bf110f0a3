// Every deadline of the scheduler. Each pod and each gang has at most one timer, and the periodic
// actions share one. Timers that are due together fire in the order of their targets' arrival.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <variant>

#include "placement/state/gang.h"

namespace weft {

class TimerQueue {
 public:
  struct PeriodicActions {};
  using Target = std::variant<Pod*, Gang*, PeriodicActions>;

  // Replaces the target's timer. A pod or a gang must have none when it is destroyed.
  void set(Target target, Time at);
  void set_no_later_than(Target target, Time at);
  void cancel(Target target) { set(target, kNever); }

  // Removes the earliest timer, if it is due.
  std::optional<Target> pop_due(Time now);
  Time next() const { return timers_.empty() ? kNever : timers_.begin()->first.first; }

 private:
  // The target's deadline, and its arrival.
  std::pair<Time&, std::uint64_t> slot_of(Target target);

  std::map<std::pair<Time, std::uint64_t>, Target> timers_;
  Time periodic_at_ = kNever;
};

}  // namespace weft
