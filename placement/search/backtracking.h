// Searches every way to place a gang whose members compete for the same nodes, because they have
// several shapes or several roles. It looks for any placement, and not for the best.
//
// It always goes on with the members that have the least capacity to choose from, and turns back as
// soon as any members have too little. It gives up after a fixed number of steps, which is enough
// to be complete on a cluster of a few racks.
#pragma once

#include <optional>
#include <vector>

#include "placement/search/domain_tree.h"
#include "placement/search/fragmentation_cost.h"

namespace weft {

// Its contract is that of `place_gang`.
[[nodiscard]] std::optional<std::vector<Allocation>> place_by_backtracking(
    Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
    const GangAsk& gang, const DomainTree& tree);

}  // namespace weft
