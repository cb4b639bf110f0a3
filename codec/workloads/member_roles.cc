#include "codec/workloads/member_roles.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

// The pod sets that start at another time, or under another scheduler, are not waited for.
void restrict_to_stage(Role& gang, const Reference& group, const Owner& controller,
                       std::span<const PodSet* const> stage) {
  for (const DeclaredRole& each : group.lookup.owner->roles.roles) {
    if (!each.is_pod_set || !each.role.has_minimum()) continue;
    const std::string& name = each.role.name;
    const auto set = std::ranges::find_if(controller.pod_sets, [&](const PodSet& candidate) {
      return equal_ignoring_case(candidate.name, name);
    });
    if (set == controller.pod_sets.end() || each.role.minimum > set->pods()) {
      throw BadInput("{} {}: {}: {} {} has {}", group.kind->name, quote(group.name), each.field,
                     controller.ref.kind, quote(controller.ref.name),
                     set == controller.pod_sets.end()
                         ? "no such role"
                         : "only " + count_of(set->pods(), "such pod"));
    }
    if (std::ranges::count(stage, &*set) > 0) continue;
    --gang.min_sub_roles;
    std::erase(gang.sub_roles, name);
  }
}

RolePath find_pod_set_roles(const Reference& controller, const Labels& keys,
                            std::span<const PodSet* const> stage, const PodSet* own, int minimum) {
  const std::vector<PodSet>& all = controller.lookup.owner->pod_sets;
  const auto has_replicas = [](const PodSet& set) { return set.replica.has_minimum(); };
  const auto is_elastic = [](const PodSet& set) { return set.minimum < set.pods(); };
  std::int64_t sum = 0;
  for (const PodSet* set : stage) sum += set->minimum;
  // A smaller stated minimum overrides those of the pod sets. If all pods are needed, none is a
  // surplus, and counting them is enough.
  const bool have_minimums = sum <= minimum && std::ranges::any_of(all, is_elastic);
  if (!have_minimums && std::ranges::none_of(all, has_replicas)) return {};

  RolePath path(1);
  for (const PodSet* set : stage) {
    if (have_minimums && set->minimum > 0) require_sub_role(path[0], set->name);
  }
  if (own == nullptr) return path;
  path.push_back({own->name, have_minimums ? own->minimum : 0});
  const std::string replica = first_of(keys, controller.kind->replica_key);
  if (has_replicas(*own) && !replica.empty()) path.emplace_back(own->replica).name = replica;
  return path;
}

void scope_to_pod_set(const Labels& keys, const MemberPlace& place, Layout& layout,
                      RolePath& path) {
  std::string name = first_of(keys, convention::kPodSet);
  if (name.empty()) name = place.pod_set;
  const std::string group = first_of(keys, convention::kPodSetGroup);
  if (name.empty() && group.empty()) return;
  for (const auto& [level, of_role] : {std::pair(&Layout::required, &Role::required),
                                       std::pair(&Layout::preferred, &Role::preferred)}) {
    const std::string& key = (layout.*level).key;
    if (!key.starts_with(convention::kPodSetKeys) || !keys.contains(key)) continue;
    if (path.size() < 2) {
      path.resize(2);
      path[1].name = name;
    }
    path[1].*of_role = std::exchange(layout.*level, {});
    path[1].domain_group = group;
  }
}

// If the subgroups divide the workers evenly, the leader is an extra member of the first.
std::optional<std::string> find_subgroup(const Labels& keys, const MemberPlace& place, int size) {
  if (std::string stated = first_of(keys, convention::kSubgroupIndex); !stated.empty()) {
    return stated;
  }
  if (place.index == 0 && first_of(keys, convention::kSubgroupPolicy) == "LeaderExcluded") {
    return std::nullopt;
  }
  const bool has_extra_leader = (place.size - 1) % size == 0 && place.size % size != 0;
  return std::to_string(std::max<std::int64_t>(place.index - (has_extra_leader ? 1 : 0), 0) / size);
}

}  // namespace

RolePath find_roles_with_minimums(const GangSources& sources, const Labels& keys,
                                  std::span<const PodSet* const> stage, const PodSet* own,
                                  int minimum) {
  const Owner* group = sources.group.lookup.owner;
  const Owner* controller = sources.controller.lookup.owner;
  if (group == nullptr || group->roles.roles.empty()) {
    return controller == nullptr
               ? RolePath()
               : find_pod_set_roles(sources.controller, keys, stage, own, minimum);
  }
  RolePath path = group->roles.path_of(keys);
  if (controller != nullptr && !sources.controller.kind->role_key.empty()) {
    restrict_to_stage(path.front(), sources.group, *controller, stage);
  }
  return path;
}

void scope_topology(const Labels& keys, const MemberPlace& place, Layout& layout, RolePath& path) {
  scope_to_pod_set(keys, place, layout, path);
  if (!layout.segment_level) return;
  std::optional<std::string> segment;
  if (layout.segment_level.key == convention::kSubgroupTopology) {
    segment = find_subgroup(keys, place, layout.segment_size);
  } else if (std::ranges::any_of(path, &Role::has_topology)) {
    segment = std::to_string(place.index / layout.segment_size);
  } else {
    return;
  }
  if (segment) {
    path.resize(std::max<std::size_t>(path.size(), 1));
    path.push_back({.name = "segment-" + *segment, .required = layout.segment_level});
  }
  layout.segment_size = 0;
  layout.segment_level = {};
}

}  // namespace weft
