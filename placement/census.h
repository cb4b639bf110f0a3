#pragma once

#include <cstdint>
#include <map>

#include "placement/reasons.h"

namespace weft {

// The state in a few numbers. Nodes and GPUs are those that the settings let weft use.
struct Census {
  std::int64_t nodes = 0;
  std::int64_t gpus = 0;
  std::int64_t free_gpus = 0;
  std::int64_t held_pods = 0;
  std::int64_t pods_at_gate = 0;
  std::int64_t reserved_gpus = 0;
  bool guarantees_are_shrunk = false;
  std::map<Reason, std::int64_t> waiting_pods;
};

}  // namespace weft
