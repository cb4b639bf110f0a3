// The sets of nodes on which a gang is tried in turn. The first tier has the nodes that best meet
// the members' preferences, and later tiers add more nodes. Each fallback is first tried on its own
// GPU models only, since a gang runs at the speed of its slowest GPU.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "placement/search/fit.h"
#include "placement/search/shapes.h"

namespace weft {

struct Tier {
  UnmetPreferences worst;
  std::optional<std::set<std::string_view>> models;

  bool contains(const Node& node, const UnmetPreferences& wishes) const {
    return wishes <= worst && (!models || models->contains(node.product));
  }
};

std::vector<Tier> list_tiers(const Cluster& cluster, const Network& network, const Shape& shape);

}  // namespace weft
