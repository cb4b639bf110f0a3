// Lists the pods that could be evicted, priced and grouped for placement/search/victim_search.h.
#pragma once

#include "placement/search/victim_search.h"
#include "placement/state/reservations.h"

namespace weft {

struct EvictionCandidates {
  std::vector<Candidate> candidates;
  std::vector<Gang*> ended_gangs;  // For each candidate, the gang that ends with it, if any.
  std::vector<const PdbSpec*> pdbs;
  Time more_at = kNever;  // When the next pod's protection ends.
};

struct EvictionRules {
  QuotaScope scope;
  // The capacity of a pod that one of these heads waits for goes to that head, evicted or not.
  std::vector<const Reservation*> respected;
  std::set<NodeId> spared_nodes;
  std::set<const Pod*> spared_pods;
  const Gang* spared_gang = nullptr;       // With its reservations.
  std::optional<std::vector<Pod*>> among;  // If this is set, no other pod is listed.
  // If this is set, only these pods are listed, with the rest of their gangs.
  std::optional<std::span<Pod* const>> shortlisted;
  // Also list the pods that are protected for a time, to tell whether they are what is in the way.
  bool ignores_protection = false;
  bool ignores_pdbs = false;
  bool ignores_priority = false;
  bool ignores_queues = false;  // A moved pod keeps its quota, so it may be of any queue.
};

// The pods that may be evicted for `preemptor`. Idle jobs are the cheapest, then scavengers, wholly
// borrowed work, partly borrowed work, and the pods of its own queue. Within each, elastic members
// are cheaper than whole gangs, then the lowest priority is the cheapest, and then the least work
// lost.
EvictionCandidates list_for_eviction(const State& state, const Reservations& reservations,
                                     const Gang& preemptor, const EvictionRules& rules, Time now);

// For each of the listed PodDisruptionBudgets.
std::vector<int> count_disruptions_allowed(const EvictionCandidates& listed, const PdbTracker& pdbs,
                                           Time now);

// Every pod has some size, so that evicting fewer pods without GPUs is still cheaper.
inline double work_lost(std::int64_t gpu_parts, Duration time_run) {
  return (to_gpus(gpu_parts) + 0.001) * static_cast<double>((time_run + 1s) / 1s);
}

// Until when minRuntime or a refused eviction keeps the pod from being a victim.
Time protected_until(const Pod& pod, const QueueTree& tree);

}  // namespace weft
