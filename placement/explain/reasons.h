// Builds the messages that say why a pod is waiting. Every number in them comes with its unit.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "placement/cluster/pod_filter.h"
#include "placement/model/reason.h"
#include "placement/search/node_index.h"

namespace weft {

// Returns a summary such as "4 nodes checked: 3 nodes with too few free GPUs; 1 node with a
// cordon."
std::string describe_nodes(NodeIndex& index, const Request& request, const PodFilter& filter,
                           std::span<const NodeId> rejected);

// Explains a request that fits on no node except the `rejected` ones, which kube-scheduler has
// filtered out.
Refusal explain_refusal(NodeIndex& index, const Request& request, const PodFilter& filter,
                        std::span<const NodeId> rejected);

}  // namespace weft
