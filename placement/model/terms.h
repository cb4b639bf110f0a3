// On what terms a pod runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace weft {

// For a pending pod, what it asks. For a bound one, what its Binding recorded.
struct Terms {
  std::string queue;  // Empty until a Binding records one.
  std::string cost_center;
  bool preemptible = true;
  std::optional<Duration> runtime;
  Time bound_at;

  bool operator==(const Terms&) const = default;
};

// What a gang stores on one of its members before it evicts, for whoever schedules next.
struct PreemptionRecord {
  std::map<std::string, std::int64_t> parts_by_node;  // Of their GPUs.
  std::vector<std::string> victims;                   // By UID.

  bool operator==(const PreemptionRecord&) const = default;
};

}  // namespace weft
