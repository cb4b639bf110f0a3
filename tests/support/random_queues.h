// Draws a tree of queues for a cluster of 16 to 24 GPUs, in the auditor's terms and in weft's.
#pragma once

#include <array>

#include "placement/model/settings.h"
#include "tests/audit/objects.h"
#include "tests/support/topologies.h"

namespace weft {

// Guarantees and limits name the first two.
inline constexpr std::array kGpuModels = {"H100", "A100", "L4"};

struct RandomQueues {
  struct Shape {
    int leaves = 3;
    bool is_nested = false;
    bool names_models = false;
    std::optional<IdlePolicy> idle;
  };

  // A queue with no guarantee, no limit and no parent. It is not among the leaves.
  static constexpr const char* kGuest = "guest";

  RandomQueues(Random& random, Shape shape);

  audit::Queues queues;
  std::vector<std::string> leaves;
  Settings settings;
};

}  // namespace weft
