// Lists the pods that could leave, priced and grouped for placement/search/victim_search.h.
#pragma once

#include "placement/search/victim_search.h"
#include "placement/state/reservations.h"

namespace weft {

struct EvictionCandidates {
  std::vector<Candidate> candidates;
  std::vector<Gang*> ended_gangs;  // For each candidate, the gang that ends with it, if any.
  std::vector<const PdbSpec*> pdbs;
  Time more_at = kNever;  // When the next pod is past its minRuntime.
};

// The pods that may be evicted for `preemptor` under `scope`. Borrowers are cheaper than the pods
// of its own queue, and elastic members are cheaper than whole gangs. Then the lowest priority is
// the cheapest, and then the least work lost.
EvictionCandidates list_for_eviction(const State& state, const Reservations& reservations,
                                     const Gang& preemptor, const QuotaScope& scope, Time now);

// Those of `pods` that `waiting` could wait for, priced by when they must end and then by size.
// Other schedulers' pods without GPUs are treated as a part of the node.
std::vector<Candidate> list_by_end(std::span<Pod* const> pods, const Cluster& cluster,
                                   const Gang& waiting, Time now);

}  // namespace weft
