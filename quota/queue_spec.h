// A queue as it is written in the settings.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace weft {

// Keyed by "gpu", "cpu", "memory" or "gpu/MODEL", in the units of quota/amounts.h.
using StatedAmounts = std::map<std::string, std::int64_t>;

// A temporary increase of a queue's limit.
struct Grant {
  StatedAmounts rise;
  Time until;

  bool operator==(const Grant&) const = default;
};

// The GPU-hours that a queue and those below it may use in each period.
struct Budget {
  enum class Period : std::uint8_t { day, week, month };

  double gpu_hours = 0;
  Period period = Period::month;

  bool operator==(const Budget&) const = default;
};

// What happens to a job whose GPUs have all been idle for a time.
struct IdlePolicy {
  enum class Action : std::uint8_t { warn, evict_first, evict };

  Duration after{};
  Action action = Action::warn;

  bool operator==(const IdlePolicy&) const = default;
};

// The order among a queue's workloads of one priority.
enum class QueueOrder : std::uint8_t { fifo, shortest_first };

struct QueueSpec {
  // Where the queue is defined, for error messages.
  struct Origin {
    std::string document;
    int line = 0;
    int parent_line = 0;
    int guarantee_line = 0;

    // A queue that has only moved within the settings is the same queue.
    bool operator==(const Origin& /*other*/) const { return true; }
  };

  std::string name;
  std::string parent;
  std::vector<std::string> namespaces;  // Each entry may contain `*` wildcards.
  StatedAmounts guaranteed;
  StatedAmounts limit;
  std::vector<Grant> grants;
  double weight = 1;
  std::string cost_center;
  std::optional<Duration> min_runtime;
  std::optional<Duration> max_runtime;
  std::optional<QueueOrder> order;
  std::optional<bool> movable;  // The default for its pods.
  bool paused = false;
  std::optional<Budget> budget;
  std::optional<IdlePolicy> idle;
  Origin origin;

  bool operator==(const QueueSpec&) const = default;
};

}  // namespace weft
