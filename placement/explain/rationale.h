// Explains why pods were placed where they are, and what the best alternative is. The explanation
// is computed from the cluster's current state, outside the rounds.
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

// The same in a few sentences, for pods that have just been bound. It costs about one placement.
std::string justify_binding(Cluster& cluster, Planner& planner,
                            std::span<const Pod* const> members);

}  // namespace weft
