// Between a pod's claim and the devices that are stated for it.
#pragma once

#include "placement/cluster/node.h"
#include "placement/model/pod_spec.h"

namespace weft {

// For a bound pod. What the node's agent reports wins over the Binding.
Allocation allocation_of(const PodSpec& pod, NodeId id, const Node& node);

Holding holding_of(const Allocation& allocation);

}  // namespace weft
