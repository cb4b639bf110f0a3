#include "placement/search/tiers.h"

#include <map>

namespace weft {

std::vector<Tier> list_tiers(const Cluster& cluster, const Network& network, const Shape& shape) {
  std::map<UnmetPreferences, std::set<std::string_view>> models;
  for (auto [leaf, end] = network.under(Network::kRoot, network.node_depth()); leaf < end; ++leaf) {
    const auto id = static_cast<NodeId>(network[leaf].host);
    const Node& node = cluster[id];
    if (!shape.filter.admits(id) || count_slots(node, *shape.request, 1) == 0) continue;
    UnmetPreferences wishes = unmet_preferences(node, *shape.request);
    wishes.pod_penalty = shape.filter.penalty(id);
    models[wishes].insert(node.product);
  }
  std::vector<Tier> tiers;
  for (const auto& [wishes, own] : models) {
    if (!tiers.empty() && own != models.begin()->second) tiers.push_back({wishes, own});
    tiers.push_back({wishes});
  }
  return tiers;
}

}  // namespace weft
