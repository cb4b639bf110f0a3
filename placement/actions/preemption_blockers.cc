#include "placement/actions/preemption_blockers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft {

Refusal describe_pdb_blocker(const Gang& gang, const EvictionCandidates& listed,
                             const VictimSet& chosen, const PdbTracker& pdbs, Time now) {
  std::map<std::size_t, int> needed;
  for (const std::size_t index : chosen.candidates) {
    for (const Pod* pod : listed.candidates[index].pods) {
      if (!pod->spec.terminating && pdbs.covering(pod->spec).size() > 1) {
        return {Reason::disruption_budget,
                "A pod in its way is covered by more than one PodDisruptionBudget, so the API "
                "server would refuse to evict it."};
      }
    }
    for (const std::size_t pdb : listed.candidates[index].pdbs) ++needed[pdb];
  }
  for (const auto& [index, count] : needed) {
    const PdbSpec& pdb = *listed.pdbs[index];
    const int allowed = pdbs.allowed(pdb, now);
    if (allowed >= count) continue;
    return {Reason::disruption_budget,
            fmt::format("{} allows {}, and freeing the capacity would take {}.",
                        pdb.ns == gang.members.front()->spec.ref.ns
                            ? fmt::format("PodDisruptionBudget {}/{}", pdb.ns, pdb.name)
                            : "A PodDisruptionBudget of another namespace",
                        count_of(allowed, "disruption"), count_of(count, "disruption"))};
  }
  return {Reason::disruption_budget,
          "PodDisruptionBudgets do not allow the evictions that would free the capacity."};
}

Refusal describe_protection(const Gang& gang, const EvictionCandidates& listed,
                            const VictimSet& chosen, const QueueTree& tree, Time now) {
  Time until = now;
  bool was_refused = false;
  for (const std::size_t index : chosen.candidates) {
    for (const Pod* pod : listed.candidates[index].pods) {
      until = std::max(until, protected_until(*pod, tree));
      was_refused = was_refused || now < pod->refused_until;
    }
  }
  if (was_refused) {
    // The gang's own failed preemption has left the API server's reason.
    return gang.preemption_blocker.value_or(Refusal{
        Reason::no_room, "Not preempting yet: the eviction of a pod in its way was refused."});
  }
  return {
      Reason::no_room,
      fmt::format("Not preempting: the pods in its way are not yet past their minRuntime, which "
                  "ends by {}.",
                  format_seconds(until))};
}

Refusal describe_unmet_guarantee(const Gang& gang, const QuotaScope& scope, const State& state) {
  const Accounts& accounts = state.accounting().accounts();
  const Allotment allotment = accounts.guarantee_use(scope.within).sum_for(gang.gpu_kinds);
  const auto describe = [&](std::int64_t parts) {
    return accounts.tree().describe(allotment.dimension, parts);
  };
  std::string text = fmt::format(
      "It is within the guarantee of queue {}{}, but evicting borrowers would not make it fit: the "
      "other pods are within their queues' guarantees, are not preemptible, or are not weft's.",
      accounts.tree()[scope.within].spec.name,
      scope.by_gpus ? fmt::format(", which has {} left of {}", describe(allotment.left()),
                                  describe(allotment.guaranteed))
                    : "");
  if (!state.guarantee_warning().empty()) {
    text += " Capacity is short. " + state.guarantee_warning();
  }
  return {Reason::no_room, std::move(text)};
}

}  // namespace weft
