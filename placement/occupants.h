// The pods that have room, as placement/clearing.h wants them: priced, and grouped as they would
// go.
#pragma once

#include <functional>

#include "placement/books.h"
#include "placement/budgets.h"
#include "placement/clearing.h"

namespace weft {

// Who may be evicted for one gang. Borrowers come before its own queue's pods, elastic members
// before whole gangs, then the lowest priority, then the least work lost.
struct Victims {
  struct Claimant {
    const Gang* gang = nullptr;
    Payer payer;  // It reclaims from outside the queue that it stays `within`.
    std::int32_t priority = 0;
    // Pods that are not for it to take, whatever the policy.
    std::function<bool(const Pod&)> is_spoken_for;
  };

  // `keeping_room` are the gangs with vacancies, which go with their gang.
  Victims(const Books& books, const Cluster& cluster, const Budgets& budgets,
          const Claimant& claimant, std::span<Gang* const> keeping_room, Time now);

  std::vector<Occupant> occupants;
  std::vector<Gang*> wholes;  // By occupant: the gang that ends with it, if any.
  std::vector<const BudgetSpec*> budgets;
  Time more_at = kNever;  // When a pod is next past its minRuntime.
};

// Whatever could end, priced by when it must, then by its size. Other schedulers' pods without
// GPUs are taken to be part of the node.
std::vector<Occupant> list_by_end(std::span<Pod* const> tenants, const Cluster& cluster,
                                  const Gang& waiting, Time now);

}  // namespace weft
