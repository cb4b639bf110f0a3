// The pods that have room, as placement/search/victim_search.h wants them: priced, and grouped as
// they would go.
#pragma once

#include <functional>

#include "placement/search/victim_search.h"
#include "placement/state/accounting.h"
#include "placement/state/pdb_tracker.h"

namespace weft {

// Who may be evicted for one gang. Borrowers come before its own queue's pods, elastic members
// before whole gangs, then the lowest priority, then the least work lost.
struct Victims {
  struct Claimant {
    const Gang* gang = nullptr;
    QuotaScope scope;  // It reclaims from outside the queue that it stays `within`.
    std::int32_t priority = 0;
    // Pods that are not for it to take, whatever the policy.
    std::function<bool(const Pod&)> is_spoken_for;
  };

  // `keeping_room` are the gangs with vacancies, which go with their gang.
  Victims(const Accounting& accounting, const Cluster& cluster, const PdbTracker& budgets,
          const Claimant& claimant, std::span<Gang* const> keeping_room, Time now);

  std::vector<Candidate> candidates;
  std::vector<Gang*> wholes;  // By occupant: the gang that ends with it, if any.
  std::vector<const PdbSpec*> budgets;
  Time more_at = kNever;  // When a pod is next past its minRuntime.
};

// Whatever could end, priced by when it must, then by its size. Other schedulers' pods without
// GPUs are taken to be part of the node.
std::vector<Candidate> list_by_end(std::span<Pod* const> pods_on_node, const Cluster& cluster,
                                   const Gang& waiting, Time now);

}  // namespace weft
