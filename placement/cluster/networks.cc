#include "placement/cluster/networks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

// The levels that the layout names, from the widest.
std::vector<const LevelName*> list_levels(const Layout& layout) {
  std::vector<const LevelName*> levels;
  const auto add = [&](const LevelName& level) {
    if (level) levels.push_back(&level);
  };
  add(layout.required);
  add(layout.preferred);
  std::ranges::for_each(layout.role_levels, add);
  add(layout.segment_level);
  return levels;
}

}  // namespace

const Network& Networks::for_layout(const Layout& layout) {
  constexpr std::size_t kMostKept = 16;
  if (built_at_ != cluster_.last_topology_change() || by_added_labels_.size() > kMostKept) {
    by_added_labels_.clear();
  }
  built_at_ = cluster_.last_topology_change();

  std::vector<std::string> added;
  for (const LevelName* level : list_levels(layout)) {
    const bool is_new =
        !with_labels({}).depth_of(level->name) && std::ranges::count(added, level->name) == 0;
    if (is_new && is_in_use(level->name)) added.push_back(level->name);
  }
  // A required level must stay above the added levels, or the gang could not be confined to one of
  // its domains.
  if (const auto depth = with_labels({}).depth_of(layout.required.name);
      depth && !added.empty() && *depth > 0 && *depth < with_labels({}).node_depth()) {
    const std::vector<Level>& levels = with_labels({}).levels();
    for (std::size_t i = *depth; i-- > 0;) added.insert(added.begin(), levels[i].label);
  }
  return with_labels(added);
}

Network Networks::restrict_to(const Layout& layout, std::span<const NodeId> nodes) {
  std::vector<Network::Host> hosts;
  for (const NodeId id : nodes) {
    const Node& node = cluster_[id];
    if (!node.in_pool) continue;
    hosts.push_back({static_cast<std::size_t>(id), node.spec.name, &node.spec.labels});
  }
  return {for_layout(layout).levels(), hosts};
}

std::optional<std::string> Networks::check(const Layout& layout) {
  for (const LevelName* level : list_levels(layout)) {
    const Network& network = for_layout(layout);
    if (network.depth_of(level->name)) continue;
    std::vector<std::string_view> names;
    for (std::size_t depth = 1; depth <= network.node_depth(); ++depth) {
      names.push_back(network.name_of_depth(depth));
    }
    return fmt::format("{}: {} is neither a level nor a label of any node; {}", level->key,
                       quote(level->name), suggest(level->name, names));
  }
  return std::nullopt;
}

// Returns the network whose levels are `labels`, followed by the cluster's other levels.
const Network& Networks::with_labels(const std::vector<std::string>& labels) {
  if (const auto known = by_added_labels_.find(labels); known != by_added_labels_.end()) {
    return known->second;
  }
  std::vector<Level> rest = cluster_.settings().levels;
  if (rest.empty()) {
    rest = guess_levels([this](const std::string& label) { return is_in_use(label); });
  }
  std::vector<Level> levels;
  for (const std::string& label : labels) {
    const auto own = std::ranges::find(rest, label, &Level::label);
    levels.push_back(own == rest.end() ? Level{label, label} : *own);
    if (own != rest.end()) rest.erase(own);
  }
  levels.insert(levels.end(), rest.begin(), rest.end());

  std::vector<Network::Host> hosts;
  for (const Node& node : cluster_.nodes()) {
    if (node.in_pool) {
      hosts.push_back(
          {static_cast<std::size_t>(cluster_.id_of(node)), node.spec.name, &node.spec.labels});
    }
  }
  return by_added_labels_.try_emplace(labels, std::move(levels), hosts).first->second;
}

bool Networks::is_in_use(const std::string& label) const {
  return std::ranges::any_of(cluster_.nodes(), [&](const Node& node) {
    return node.in_pool && node.spec.labels.contains(label);
  });
}

}  // namespace weft
