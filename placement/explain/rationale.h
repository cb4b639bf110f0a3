// Explains why pods were placed where they are, and what the best alternative is. The explanation
// is computed on request from the cluster's current state, so it adds no cost to scheduling.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/search/planner.h"
#include "placement/state/gang.h"

namespace weft {

struct Rationale {
  std::string why_there;
  // The nodes of the best alternative. Empty if the pods fit nowhere else.
  std::vector<std::string> runner_up;
  std::string why_not;
};

// `members` is a single pod or a gang's members, and each must have an allocation. Leaves the
// cluster unchanged.
Rationale find_rationale(Cluster& cluster, Planner& planner, std::span<const Pod* const> members);

}  // namespace weft
