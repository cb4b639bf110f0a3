// Evaluates required pod anti-affinity between a gang and other pods. The planner normally leaves
// that to kube-scheduler, but for a preemption kube-scheduler's check comes too late: the victims
// have already been evicted.
#pragma once

#include "placement/state/accounting.h"

namespace weft {

// A pod, and the node where it runs or has reserved capacity.
using Neighbour = std::pair<const Pod*, NodeId>;

// Returns the nodes that `pod` may not use because of anti-affinity with the pods in `reserved` or
// with the pods already on the nodes.
std::vector<NodeId> find_repelled_nodes(const Cluster& cluster, const Accounting& accounting,
                                        const Pod& pod, std::span<const Neighbour> reserved);

}  // namespace weft
