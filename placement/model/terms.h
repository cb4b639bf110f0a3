// The terms under which a pod runs: its queue, cost center, preemptibility and runtime limit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/time.h"

namespace weft {

// For a pending pod, the terms that it requests. For a bound pod, those that its Binding recorded.
struct Terms {
  std::string queue;  // Empty until a Binding records one.
  std::string cost_center;
  bool preemptible = true;
  std::optional<Duration> runtime;
  Time bound_at;
  // `preemptible: always`. The pod may use reserved GPUs, and any other work may evict it.
  bool scavenger = false;

  bool operator==(const Terms&) const = default;
};

using TermsByUid = std::unordered_map<std::string, Terms>;

// A recorded `bound_at` is believed if it is this close to what another clock says.
inline constexpr Duration kClockTolerance = 1min;

// What a preempting gang stores on one of its members before it evicts any victim, so that the next
// leader can resume the preemption after a restart or failover.
struct PreemptionRecord {
  std::map<std::string, std::int64_t> parts_by_node;  // The GPU parts reserved on each node.
  std::vector<std::string> victims;                   // The victims' UIDs.
  bool is_move = false;           // The victims are moved: each has a place for its replacement.
  std::int64_t idle_victims = 0;  // This many of the first victims were chosen as idle.

  bool operator==(const PreemptionRecord&) const = default;
};

}  // namespace weft
