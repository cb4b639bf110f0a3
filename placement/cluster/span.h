// How close together a placement is: its GPUs within a node, and its nodes within the network.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "placement/cluster/node.h"
#include "topology/network.h"

namespace weft {

// The domains at `depth` that the nodes lie in.
std::set<DomainId> domains_at(const Network& network, std::span<const NodeId> nodes,
                              std::size_t depth);

// The greatest depth at which all the nodes lie in one domain.
std::size_t shared_depth(const Network& network, std::span<const NodeId> nodes);

// The name of the level at `shared_depth`, such as "node" or "rack", or else "cluster".
std::string name_span(const Network& network, std::span<const NodeId> nodes);

// How the GPUs are linked, in a word: "single", "nvlink", "numa", "spread" or "unknown".
std::string_view name_locality(const Node& node, GpuSet gpus);

}  // namespace weft
