#include "placement/search/parallel_groups.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace weft {

ParallelGroups::ParallelGroups(const Network& network, const Layout& layout)
    : layout_(layout), node_depth_(network.node_depth()) {
  if (const auto depth = network.depth_of(layout.segment_level.name)) {
    required_[layout.segment_size] = *depth;
  }
}

ParallelGroups::Units ParallelGroups::units_for(const Groups& groups) const {
  Units units(node_depth_ + 1, 1);
  for (const auto& [size, depth] : groups) std::fill_n(units.begin(), depth + 1, size);
  return units;
}

ParallelGroups::Units ParallelGroups::narrowest(
    const Shape& shape, std::size_t gang_depth,
    const std::function<bool(const Units&)>& fits) const {
  Groups groups = required_;
  std::set<std::int64_t> sizes;
  if (layout_.segment_size > 0) sizes.insert(layout_.segment_size);
  const std::int64_t gpus_each = std::max<std::int64_t>(shape.request->resources.gpus, 1);
  for (const std::int64_t gpus : layout_.groups) sizes.insert(gpus / std::gcd(gpus, gpus_each));

  for (const std::int64_t wide : sizes) {
    if (wide < 2 || wide >= shape.count() || shape.count() % wide != 0 ||
        groups.contains(static_cast<int>(wide))) {
      continue;
    }
    const auto size = static_cast<int>(wide);
    for (std::size_t depth = node_depth_; depth > gang_depth; --depth) {
      const bool nests = std::ranges::all_of(groups, [&](const auto& other) {
        return other.first < size ? size % other.first == 0 && depth <= other.second
                                  : other.first % size == 0 && depth >= other.second;
      });
      if (!nests) continue;
      groups[size] = depth;
      if (fits(units_for(groups))) break;
      groups.erase(size);
    }
  }
  return units_for(groups);
}

}  // namespace weft
