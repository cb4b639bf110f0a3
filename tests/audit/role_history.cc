#include "tests/audit/role_history.h"

#include <algorithm>
#include <utility>

namespace audit {

void RoleHistory::recount(const Members& running, Seconds now) {
  if (roles_.empty()) return;
  const std::set<std::string> short_roles = list_short_roles(running);
  for (auto& [name, role] : roles_) {
    if (role.is_short && (!role.is_whole || !role.cut.empty())) role.unusable_at = now;
    const auto is_its = [&, &name = name](const Pod* pod) { return is_in_role(*pod, name); };
    role.runs = std::ranges::any_of(running, is_its);
    role.is_short = short_roles.contains(name);
    if (role.is_short) continue;
    if (role.is_whole && !role.runs) role.stopped_at = now;
    role.is_whole = role.runs;
    // An eviction that has yet to land may still make the role short.
    std::erase_if(role.cut, [&](const std::string& uid) {
      return std::ranges::count(running, uid, &Pod::uid) == 0;
    });
  }
}

std::optional<Seconds> RoleHistory::see_binding(const Pod& pod, Seconds now) {
  std::optional<Seconds> stopped_at;
  for (const Role& stated : pod.roles) {
    Course& role = roles_[stated.name];
    role.bound_at = now;
    // A member that is lost just as the last is bound was lost to a whole role.
    if (!pod.start_id.empty() && ++role.bindings[pod.start_id] >= stated.minimum) {
      starts_ += !std::exchange(role.is_whole, true) && stated.minimum > 0 ? 1 : 0;
    }
    stopped_at = std::max(stopped_at, role.stopped_at);
  }
  return stopped_at;
}

void RoleHistory::see_eviction(const Pod& pod, Seconds now) {
  for (const Role& stated : pod.roles) {
    Course& role = roles_[stated.name];
    role.bindings.clear();
    role.cut.insert(pod.uid);
    role.evicted_at = now;
  }
}

void RoleHistory::see_deletion(const std::string& uid) {
  for (auto& [name, role] : roles_) role.cut.erase(uid);
}

bool RoleHistory::was_unusable(const Pod& pod, Seconds since) const {
  return std::ranges::any_of(pod.roles, [&](const Role& stated) {
    const auto entry = roles_.find(stated.name);
    if (entry == roles_.end()) return false;
    const Course& role = entry->second;
    return role.unusable_at >= since || (role.is_short && (!role.is_whole || !role.cut.empty()));
  });
}

std::vector<RoleHistory::Shortfall> RoleHistory::list_shortfalls() const {
  std::vector<Shortfall> shortfalls;
  for (const auto& [name, role] : roles_) {
    if (!role.is_short || (role.is_whole && role.cut.empty())) continue;
    shortfalls.push_back({name, role.is_whole, role.is_whole ? role.evicted_at : role.bound_at});
  }
  return shortfalls;
}

}  // namespace audit
