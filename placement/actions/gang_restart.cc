#include "placement/actions/gang_restart.h"

#include <algorithm>
#include <map>
#include <utility>

namespace weft {

std::vector<Pod*> list_restartable(const Attempt& attempt, const Settings& settings) {
  const Gang& gang = attempt.gang;
  const auto prevents_it = [](const Pod* pod) {
    const Membership& membership = pod->membership();
    const bool would_not_return = membership.controller.empty() || membership.forbids_restart;
    return pod->holds() || pod->phase == Phase::binding || (pod->runs() && would_not_return);
  };
  std::vector<Pod*> running;
  if (attempt.status.is_running() && !gang.controller.empty() && settings.evictions &&
      attempt.status.stranded().empty() && std::ranges::none_of(gang.members, prevents_it)) {
    std::ranges::copy_if(gang.members, std::back_inserter(running), &Pod::runs);
  }
  return running;
}

bool do_budgets_allow(std::span<Pod* const> pods, const PdbTracker& pdbs, Time now) {
  std::map<const PdbSpec*, int> disruptions;
  bool is_allowed = pdbs.are_known;
  for (const Pod* pod : pods) {
    // The API server evicts a pod that is still Pending whatever its budget says.
    if (!pod->runs() || pod->spec.is_starting) continue;
    const std::vector<const PdbSpec*> covering = pdbs.covering(pod->spec);
    for (const PdbSpec* pdb : covering) {
      is_allowed =
          is_allowed && covering.size() == 1 && ++disruptions[pdb] <= pdbs.allowed(*pdb, now);
    }
  }
  return is_allowed;
}

bool do_budgets_allow_restart(Gang& gang, std::span<Pod* const> members, const PdbTracker& pdbs,
                              Time now) {
  if (do_budgets_allow(members, pdbs, now)) return true;
  gang.retry_at = std::min(gang.retry_at, now + kRestartReview);
  gang.preemption_blocker = {Reason::disruption_budget,
                             "Not restarting the gang: a PodDisruptionBudget does not allow the "
                             "eviction of all its members."};
  return false;
}

EvictionCause describe_restart(std::string text) {
  return {.reason = "GangRestarted", .text = std::move(text)};
}

}  // namespace weft
