#include "tests/faults/gate_check.h"

#include <algorithm>
#include <utility>

#include "tests/support/audited.h"

namespace weft {

void GateCheck::see(const std::string& uid, const PodSpec* pod) {
  Members& gang = gangs_[job_of(uid)];
  Member& member = gang.by_uid[uid];
  if (pod == nullptr || pod->terminating) member.lost_at = std::min(member.lost_at, world_.now());
  if (pod == nullptr) return;
  gang.minimum = pod->membership.minimum;
  member.is_bound = !pod->node.empty();
}

void GateCheck::see_calls() {
  const std::vector<std::string> before =
      std::exchange(in_bind_, world_.kube_scheduler().pods_in_bind());
  const auto is_in_bind = [this](const std::string& uid) {
    return std::ranges::count(in_bind_, uid) > 0;
  };
  for (const std::string& uid : before) {
    if (is_in_bind(uid)) continue;
    permitted_.erase(uid);
    may_join_.erase(uid);
  }
  for (const std::string& uid : in_bind_) {
    if (permitted_.contains(uid)) continue;
    const Members& gang = gangs_.at(job_of(uid));
    const auto is_present = [&](const auto& each) {
      const auto& [its_uid, member] = each;
      if (member.is_bound) return runs(member);
      return is_in_bind(its_uid) || (permitted_.contains(its_uid) && may_exist(member));
    };
    if (std::ranges::count_if(gang.by_uid, is_present) >= gang.minimum) permitted_.insert(uid);
    const auto is_running = [this](const auto& each) { return runs(each.second); };
    if (std::ranges::any_of(gang.by_uid, is_running)) may_join_.insert(uid);
  }
}

void GateCheck::see_restart() {
  in_bind_.clear();
  permitted_.clear();
  may_join_.clear();
}

void GateCheck::examine_binding(const std::string& uid, const Decision& decision) {
  if (decision.gang.empty() || permitted_.contains(uid)) return;
  // A Binding that names no start adds a member to a gang that runs already.
  if (decision.start_id.empty() && may_join_.contains(uid)) return;
  report_(uid + " is bound before the minimum of its gang has reached the gate");
}

}  // namespace weft
