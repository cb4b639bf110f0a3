// The GPUs that each queue uses and waits for, by GPU model.
#pragma once

#include <string>
#include <vector>

#include "placement/search/usable_nodes.h"
#include "placement/state/state.h"

namespace weft {

// The model of waiting pods that could get GPUs of several models.
inline constexpr std::string_view kSeveralModels = "(several)";

// Of the queue's own pods, without its children's.
struct Demand {
  std::string queue;
  std::string model;
  double used_gpus = 0;
  // These two count only the pods that waiting can help.
  double waiting_gpus = 0;
  Duration oldest_wait{};
};

// In order of queue and model.
std::vector<Demand> count_demand(const State& state, UsableNodes& usable_nodes);

}  // namespace weft
