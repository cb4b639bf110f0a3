#include "placement/search/domain_tree.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "placement/search/fit.h"

namespace weft {

DomainTree::DomainTree(const Cluster& cluster, const Network& network, const GangAsk& gang)
    : cluster_(cluster), network_(network) {
  const Layout& layout = gang.layout;
  add_group(kGang, layout.required, layout.preferred);
  for (const RoleAsk& role : gang.roles | std::views::drop(1)) {
    add_group(role.parent, role.required, role.preferred);
  }
  std::map<std::pair<Index, std::size_t>, Index> segments;
  const auto find_group = [&](Index role, std::size_t ordinal, bool is_in_a_segment) {
    if (!is_in_a_segment || !network.depth_of(layout.segment_level.name)) return role;
    const std::size_t segment = ordinal / static_cast<std::size_t>(layout.segment_size);
    const auto [known, is_new] = segments.try_emplace({role, segment});
    if (is_new) known->second = add_group(role, layout.segment_level, {});
    return known->second;
  };

  const bool has_gpus = std::ranges::any_of(
      gang.members, [](const Ask& member) { return member.request->resources.gpus > 0; });
  for (std::size_t i = 0; i < gang.members.size(); ++i) {
    const Ask& member = gang.members[i];
    const std::int64_t gpus = member.request->resources.gpus;
    group_of_.push_back(find_group(member.role, member.ordinal, gpus > 0 || !has_gpus));
    groups_[group_of_[i]].own.push_back(i);
    for (Index at = group_of_[i];; at = groups_[at].parent) {
      groups_[at].all.push_back(i);
      groups_[at].gpus += gpus;
      if (at == kGang) break;
    }
  }
  for (const Peer& peer : gang.peers) {
    if (peer.pins) pin(find_group(peer.role, peer.ordinal, !peer.gpus.empty()), peer);
  }
  order_children();
}

DomainTree::Index DomainTree::add_group(Index parent, const LevelName& required,
                                        const LevelName& preferred) {
  Group& group = groups_.emplace_back(Group{.parent = parent});
  const std::size_t depth = network_.depth_of(required.name).value_or(0);
  if (const auto narrower = network_.depth_of(preferred.name); narrower > depth) {
    group.depths.push_back(*narrower);
  }
  group.depths.push_back(depth);
  return groups_.size() - 1;
}

// A peer without GPUs ties the gang itself only if it is in a domain of the required level.
void DomainTree::pin(Index index, const Peer& peer) {
  const auto leaf = network_.leaf_of(static_cast<std::size_t>(peer.node));
  for (; index != kGang; index = groups_[index].parent) {
    if (!groups_[index].pin) groups_[index].pin = leaf;
  }
  if (!groups_[kGang].pin && (!peer.gpus.empty() || is_in_a_required_domain(cluster_[peer.node]))) {
    groups_[kGang].pin = leaf;
  }
}

void DomainTree::order_children() {
  for (Index index = 1; index < groups_.size(); ++index) {
    if (!groups_[index].all.empty()) groups_[groups_[index].parent].children.push_back(index);
  }
  const auto constraint = [this](Index index) {
    const Group& group = groups_[index];
    return std::tuple(group.pin.has_value(), group.depths.back(), group.gpus);
  };
  for (Group& group : groups_) std::ranges::stable_sort(group.children, std::greater(), constraint);
}

bool DomainTree::is_in_a_required_domain(const Node& node) const {
  const std::size_t depth = required_depth();
  if (depth == 0 || depth == network_.node_depth()) return depth > 0;
  return node.spec.labels.contains(network_.levels()[depth - 1].label);
}

DomainId DomainTree::scope_of_helper(const Request& request, DomainId domain) const {
  const bool is_confined =
      required_depth() > 0 && std::ranges::any_of(cluster_.nodes(), [&](const Node& node) {
        return is_in_a_required_domain(node) && could_ever_hold(node, request);
      });
  return is_confined ? network_.ancestor(domain, required_depth()) : Network::kRoot;
}

}  // namespace weft
