// Which occupants would have to go for a gang to start. A preemption asks this with the price of
// evicting each, and a reservation with the time at which each ends.
//
// Room for one more member is bought on whichever node has it cheapest, until there is enough; for
// a gang that needs one domain, in each domain, and the cheapest is taken. Then the planner has
// the last word, and every occupant that turns out not to be needed is let off, the dearest first.
#pragma once

#include <array>

#include "placement/search/admission.h"

namespace weft {

struct Pod;

// Of several occupants together, the worst rank counts, and then the sum of the losses.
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

// What goes or stays as one.
struct Candidate {
  std::vector<Pod*> pods;
  std::vector<const Allocation*> allocations;
  Price price;
  Charge charge;                       // With no payer, no guarantee protects it.
  std::vector<std::size_t> budgets;    // One entry for each disruption that it causes.
  std::vector<std::size_t> followers;  // Other occupants, which go if it does.
};

struct VictimAsk {
  const GangAsk& gang;
  QuotaScope quota;
  std::span<const Candidate> candidates;
  std::vector<int> disruptions_allowed;  // By budget.
};

struct VictimSet {
  std::vector<std::size_t> candidates;
  std::vector<Allocation> room;
  Price price;
};

// Changes nothing.
std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask);

// A quick test that there could be one: whether the nodes would hold the gang if they were empty.
bool could_fit_if_empty(const Cluster& cluster, const GangAsk& gang);

}  // namespace weft
