#include "placement/state/gang_ask_builder.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weft {
namespace {

// If a member has anti-affinity to pods like itself, the members that do not exist yet are assumed
// to have its labels and rules.
SharedProfile guess_profile(const SharedProfile& member, const PodIndex& index) {
  const auto selects_itself = [&](const AffinityTerm& term) {
    return index.selects(term.pods, *member);
  };
  return member && std::ranges::any_of(member->rules.anti_affinity, selects_itself) ? member
                                                                                    : nullptr;
}

}  // namespace

GangAskBuilder::GangAskBuilder(const Gang& gang, const Reservations& reservations,
                               const Layout& layout)
    : gang_(gang),
      pods_(reservations.cluster().pods()),
      reserved_(reservations.of(gang, Reservation::Kind::member)),
      ask_{.layout = layout, .name = gang.name} {
  for (const Pod* pod : gang.members) {
    if (layout.segment_size > 0 && pod->spec.request.resources.gpus > 0) {
      ranks_.push_back(pod->membership().rank);
    }
  }
  // A lost member keeps its place among the ranks, so that the segments do not shift.
  for (const Reservation& member : reserved_) {
    if (member.rank && !member.allocations.front().gpus.empty()) ranks_.push_back(*member.rank);
  }
  std::ranges::sort(ranks_);
  ranks_.erase(std::ranges::unique(ranks_).begin(), ranks_.end());
}

void GangAskBuilder::add_members(std::span<Pod* const> members) {
  for (const Pod* pod : members) {
    Ask& added = ask_.members.emplace_back(Ask{&pod->spec.request, pod->rejected, std::nullopt,
                                               ordinal_of(*pod), pod->profile,
                                               add_role(*pod->membership().roles)});
    if (pod->offered) added.only = *pod->offered;
  }
}

void GangAskBuilder::add_peers() {
  for (const Pod* pod : gang_.members) {
    // A victim holds the gang to its domain too, since its eviction may yet be cancelled.
    if (pod->allocation && !pod->spec.terminating && !pod->is_evicted()) {
      ask_.peers.push_back({pod->allocation->node, pod->allocation->gpus, ordinal_of(*pod), true,
                            add_role(*pod->membership().roles)});
    }
  }
  for (const Reservation& member : reserved_) {
    const Allocation& allocation = member.allocations.front();
    ask_.peers.push_back({.node = allocation.node, .gpus = allocation.gpus, .pins = false});
  }
}

void GangAskBuilder::add_future_members(const Pod& creator, std::vector<int>& stages) {
  std::size_t next_ordinal = ranks_.size();
  const SharedProfile profile = guess_profile(creator.profile, pods_);
  for (const FutureMembers& later : *creator.membership().later) {
    Ask member{.request = &later.request, .profile = profile, .role = add_role(later.roles)};
    for (int i = 0; i < later.count; ++i) {
      member.ordinal = next_ordinal++;
      ask_.members.push_back(member);
      stages.push_back(later.stage);
    }
  }
}

GangAsk GangAskBuilder::finish() && {
  const bool is_one_role =
      roles_.size() == 2 && !ask_.layout.required && !ask_.layout.preferred &&
      std::ranges::all_of(ask_.members, [](const Ask& member) { return member.role == 1; }) &&
      std::ranges::all_of(ask_.peers,
                          [](const Peer& peer) { return peer.role == 1 || !peer.pins; });
  if (is_one_role) {
    ask_.layout.required = roles_[1].required;
    ask_.layout.preferred = roles_[1].preferred;
    ask_.layout.role_levels.clear();
    for (Ask& member : ask_.members) member.role = 0;
    for (Peer& peer : ask_.peers) peer.role = 0;
  } else {
    ask_.roles = std::move(roles_);
  }
  return std::move(ask_);
}

std::size_t GangAskBuilder::ordinal_of(const Pod& pod) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(ranks_, pod.membership().rank) -
                                  ranks_.begin());
}

std::size_t GangAskBuilder::add_role(const RolePath& path) {
  std::size_t at = 0;
  std::string name;
  for (const Role& role : path | std::views::drop(1)) {
    if (!name.empty()) name += '/';
    name += role.domain_group.empty() ? role.name : role.domain_group;
    if (!role.has_topology()) continue;
    if (roles_.empty()) roles_.emplace_back();
    const auto [known, is_new] = role_by_name_.try_emplace(name, roles_.size());
    if (is_new) roles_.push_back({name, at, role.required, role.preferred});
    at = known->second;
  }
  return at;
}

}  // namespace weft
