// The input of the victim search.
#pragma once

#include <array>
#include <limits>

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

// The first rank of the price of an eviction.
inline constexpr std::int64_t kIdleRank = -1;
inline constexpr std::int64_t kScavengerRank = 0;
inline constexpr std::int64_t kBorrowedRank = 1;
inline constexpr std::int64_t kPartlyBorrowedRank = 2;
inline constexpr std::int64_t kOwnQueueRank = 3;

// A potential victim: pods that are evicted together or not at all.
struct Candidate {
  std::vector<Pod*> pods;
  std::vector<const Allocation*> allocations;
  Price price;
  Charge charge;
  // The index of a PodDisruptionBudget for each disruption that the eviction causes.
  std::vector<std::size_t> pdbs;
  std::vector<std::size_t> followers;  // Other candidates that must be evicted if this one is.

  // No guarantee protects such a candidate, although it counts toward its queue's.
  bool is_idle() const { return price.rank[0] == kIdleRank; }
};

struct VictimAsk {
  const GangAsk& gang;
  QuotaScope quota;
  std::span<const Candidate> candidates;
  std::vector<int> disruptions_allowed;  // Indexed by PodDisruptionBudget.
  bool is_elastic = false;               // The preemptor has more members than its minimum.
};

}  // namespace weft
