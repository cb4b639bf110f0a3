// What a node's agent has measured on the GPUs of the node's pods. Times are by the agent's clock.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.h"

namespace weft {

// A report has totals, so one that is seen twice or not at all miscounts nothing.
struct MeasuredTotals {
  Duration idle_time{};
  std::int64_t joules = 0;

  bool operator==(const MeasuredTotals&) const = default;
};

struct PodUtilization {
  // Every sample since then has shown all the pod's GPUs at zero. It is kNever for a pod that is
  // busy, that has not been idle for long, or that is not measured.
  Time idle_since = kNever;
  MeasuredTotals totals;

  bool is_idle() const { return idle_since != kNever; }
  bool operator==(const PodUtilization&) const = default;
};

struct UtilizationReport {
  // The agent reports at least this often while pods hold GPUs.
  static constexpr Duration kLongestGap = 1h;

  Time as_of;
  Time answers;  // The `at` of the latest UtilizationRequest that preceded these samples.
  std::map<std::string, PodUtilization> pods;  // By UID.

  bool operator==(const UtilizationReport&) const = default;
};

}  // namespace weft
