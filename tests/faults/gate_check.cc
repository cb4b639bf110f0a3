#include "tests/faults/gate_check.h"

#include <algorithm>
#include <utility>

#include "tests/audit/roles.h"
#include "tests/support/audited.h"

namespace weft {

void GateCheck::see(const std::string& uid, const PodSpec* pod) {
  Member& member = gangs_[job_of(uid)][uid];
  if (pod == nullptr || pod->terminating) member.lost_at = std::min(member.lost_at, world_.now());
  if (pod == nullptr) return;
  audit::Pod before = std::exchange(member.stated, show(*pod));
  if (!before.uid.empty() &&
      (before.minimum != member.stated.minimum || before.roles != member.stated.roles)) {
    member.stated_before.emplace_back(std::move(before), world_.now());
  }
  member.is_bound = !pod->node.empty();
}

void GateCheck::see_calls() {
  const std::vector<std::string> before =
      std::exchange(in_bind_, world_.kube_scheduler().pods_in_bind());
  for (const std::string& uid : before) {
    if (std::ranges::count(in_bind_, uid) > 0) continue;
    permitted_.erase(uid);
    may_join_.erase(uid);
    joining_.erase(uid);
  }
  for (const std::string& uid : in_bind_) {
    if (!permitted_.contains(uid)) see_call(uid);
  }
}

void GateCheck::see_call(const std::string& uid) {
  const Members& gang = gangs_.at(job_of(uid));
  audit::Members present;
  audit::Members running;
  for (const auto& [its_uid, member] : gang) {
    const bool is_at_gate = std::ranges::count(in_bind_, its_uid) > 0 ||
                            (permitted_.contains(its_uid) && may_exist(member));
    if (member.is_bound ? runs(member) : is_at_gate) present.push_back(&find_least_stated(member));
    if (runs(member)) running.push_back(&find_least_stated(member));
  }
  const std::set<std::string> short_roles = audit::list_short_roles(present);
  const auto starts_in_part = [&](const audit::Role& role) {
    const auto is_its = [&](const audit::Pod* pod) { return audit::is_in_role(*pod, role.name); };
    const auto joins_it = [&](const std::string& other) {
      return gang.contains(other) && is_its(&gang.at(other).stated);
    };
    return short_roles.contains(role.name) && std::ranges::none_of(running, is_its) &&
           std::ranges::none_of(joining_, joins_it);
  };
  if (std::ranges::any_of(gang.at(uid).stated.roles, starts_in_part)) return;
  if (audit::meets_minimums(present)) permitted_.insert(uid);
  if (!running.empty()) may_join_.insert(uid);
}

// Of the minimums that weft may take for the current ones.
const audit::Pod& GateCheck::find_least_stated(const Member& member) const {
  const audit::Pod* least = &member.stated;
  for (const auto& [stated, until] : member.stated_before) {
    if (until >= world_.shown_until() && stated.minimum <= least->minimum) least = &stated;
  }
  return *least;
}

void GateCheck::see_crash() {
  in_bind_.clear();
  permitted_.clear();
  may_join_.clear();
  joining_.clear();
}

void GateCheck::examine_binding(const std::string& uid, const Decision& decision) {
  if (decision.start_id.empty() && may_join_.contains(uid)) joining_.insert(uid);
  if (decision.gang.empty() || permitted_.contains(uid)) return;
  // A Binding that names no start, or that starts a role, adds to a gang that runs already.
  const bool has_roles = !gangs_.at(job_of(uid)).at(uid).stated.roles.empty();
  if ((decision.start_id.empty() || has_roles) && may_join_.contains(uid)) return;
  report_(uid + " is bound before the minimum of its gang and its role has reached the gate");
}

}  // namespace weft
