// Places a gang in the network topology.
//
// The search prefers the narrowest domain that fits the gang, then the fewest domains within it,
// then the tightest fit. The result is optimal if all members are identical. Members of several
// shapes are placed one shape at a time, and roles one role at a time, each near the earlier ones.
// If that fails in one domain, the search moves on to the next. If it fails in all, the last resort
// is backtracking.h.
//
// Members whose spread constraints or preferred terms count each other are instead placed one at a
// time, in order of rank. That is also the last resort of any other gang with pod affinity rules.
#pragma once

#include <optional>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"
#include "placement/search/fragmentation_cost.h"
#include "topology/network.h"

namespace weft {

// Allocates capacity for all the members and returns the allocations in member order, or fails and
// changes nothing. `network` must have every level that the gang names.
[[nodiscard]] std::optional<std::vector<Allocation>> place_gang(
    Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
    const GangAsk& gang);

}  // namespace weft
