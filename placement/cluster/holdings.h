// Conversions between a pod's Allocation and the devices that are reported for the pod.
#pragma once

#include "placement/cluster/node.h"
#include "placement/model/pod_spec.h"

namespace weft {

// Returns the allocation of a bound pod. The devices that the node's agent reports take precedence
// over those in the Binding.
Allocation allocation_of(const PodSpec& pod, NodeId id, const Node& node);

Holding holding_of(const Allocation& allocation);

// The cards of the allocation that the node's topology reports as failed.
GpuSet list_failed_gpus(const Node& node, const Allocation& allocation);

}  // namespace weft
