// Why a pod waits, in words. Every number carries its label.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "placement/cluster/cluster.h"
#include "placement/model/reason.h"
#include "placement/model/request.h"

namespace weft {

// "4 nodes checked: 3 nodes with too few free GPUs; 1 node with a cordon."
std::string describe_nodes(const Cluster& cluster, const Request& request,
                           std::span<const NodeId> rejected);

// For a request that fits no node but the `rejected` ones, which kube-scheduler turned down.
Refusal explain_refusal(const Cluster& cluster, const Request& request,
                        std::span<const NodeId> rejected);

}  // namespace weft
