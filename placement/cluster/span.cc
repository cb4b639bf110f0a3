#include "placement/cluster/span.h"

namespace weft {

std::set<DomainId> domains_at(const Network& network, std::span<const NodeId> nodes,
                              std::size_t depth) {
  std::set<DomainId> domains;
  for (const NodeId node : nodes) {
    const auto leaf = network.leaf_of(static_cast<std::size_t>(node));
    if (leaf) domains.insert(network.ancestor(*leaf, depth));
  }
  return domains;
}

std::size_t shared_depth(const Network& network, std::span<const NodeId> nodes) {
  std::size_t depth = network.node_depth();
  while (depth > 0 && domains_at(network, nodes, depth).size() != 1) --depth;
  return depth;
}

std::string_view name_locality(const Node& node, GpuSet gpus) {
  if (gpus.size() <= 1) return "single";
  if (!node.exists || !GpuSet::first(node.topology.gpus.size()).contains(gpus)) return "unknown";
  const auto meets = [&](Locality locality) {
    return node.devices->any_choice_meets(gpus, gpus.size(), locality);
  };
  if (meets({.nvlink = true})) return "nvlink";
  if (meets({.numa = true})) return "numa";
  return node.devices->facts().numa_known.contains(gpus) ? "spread" : "unknown";
}

std::string name_span(const Network& network, std::span<const NodeId> nodes) {
  const std::size_t depth = shared_depth(network, nodes);
  return std::string(depth == 0 ? "cluster" : network.name_of_depth(depth));
}

}  // namespace weft
