// Finds the victims that must leave for a gang to start. Preemption prices each candidate by the
// cost of evicting it, and backfill reservation by the time at which it ends.
//
// The search repeatedly frees capacity for one more member on the node where that is cheapest,
// until there is enough. If the gang requires a single domain, it does so in each domain and picks
// the cheapest. The planner then verifies that the gang fits, and every victim that turns out not
// to be needed is reprieved, the most expensive first.
#pragma once

#include <array>

#include "placement/search/admission.h"

namespace weft {

struct Pod;

// The cost of removing candidates. A set of candidates has the highest of their ranks and the sum
// of their losses. The rank is compared first.
struct Price {
  std::array<std::int64_t, 3> rank = {std::numeric_limits<std::int64_t>::min()};
  double loss = 0;

  Price& operator+=(const Price& more) {
    rank = std::max(rank, more.rank);
    loss += more.loss;
    return *this;
  }
  auto operator<=>(const Price&) const = default;
};

// A potential victim: pods that are evicted together or not at all.
struct Candidate {
  std::vector<Pod*> pods;
  std::vector<const Allocation*> allocations;
  Price price;
  Charge charge;  // If the charge has no queue, no guarantee protects the candidate.
  // The index of a PodDisruptionBudget for each disruption that the eviction causes.
  std::vector<std::size_t> pdbs;
  std::vector<std::size_t> followers;  // Other candidates that must be evicted if this one is.
};

struct VictimAsk {
  const GangAsk& gang;
  QuotaScope quota;
  std::span<const Candidate> candidates;
  std::vector<int> disruptions_allowed;  // Indexed by PodDisruptionBudget.
};

struct VictimSet {
  std::vector<std::size_t> candidates;
  std::vector<Allocation> placement;
  Price price;
};

// Leaves the cluster and the accounts unchanged.
std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask);

// A quick check before `find_victims`: whether the gang would fit if the nodes were empty.
bool could_fit_if_empty(const Cluster& cluster, const GangAsk& gang);

}  // namespace weft
