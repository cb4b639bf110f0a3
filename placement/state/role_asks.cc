#include "placement/state/role_asks.h"

#include <algorithm>
#include <ranges>

namespace weft {

std::size_t RoleAsks::add(const RolePath& path) {
  std::size_t at = 0;
  std::string name;
  for (const Role& role : path | std::views::drop(1)) {
    if (!name.empty()) name += '/';
    name += role.domain_group.empty() ? role.name : role.domain_group;
    if (!role.has_topology()) continue;
    if (roles_.empty()) roles_.emplace_back();
    const auto [known, is_new] = by_name_.try_emplace(name, roles_.size());
    if (is_new) roles_.push_back({name, at, role.required, role.preferred});
    at = known->second;
  }
  return at;
}

void RoleAsks::apply_to(GangAsk& ask) && {
  const bool is_one_role =
      roles_.size() == 2 && !ask.layout.required && !ask.layout.preferred &&
      std::ranges::all_of(ask.members, [](const Ask& member) { return member.role == 1; }) &&
      std::ranges::all_of(ask.peers, [](const Peer& peer) { return peer.role == 1 || !peer.pins; });
  if (!is_one_role) {
    ask.roles = std::move(roles_);
    return;
  }
  ask.layout.required = roles_[1].required;
  ask.layout.preferred = roles_[1].preferred;
  ask.layout.role_levels.clear();
  for (Ask& member : ask.members) member.role = 0;
  for (Peer& peer : ask.peers) peer.role = 0;
}

}  // namespace weft
