// Why pods are where they are, and where they would be otherwise. It is worked out when someone
// asks, on the cluster as it is then, so that a decision pays nothing for it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/search/planner.h"
#include "placement/state/gang.h"

namespace weft {

struct Rationale {
  std::string why_there;
  std::vector<std::string> runner_up;  // Its nodes. None if there is no other room.
  std::string why_not;
};

// For a lone pod or a gang's members, each with a claim. Changes nothing.
Rationale find_rationale(Cluster& cluster, Planner& planner, std::span<const Pod* const> members);

}  // namespace weft
