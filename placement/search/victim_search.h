// Finds the victims that must leave for a gang to start. Preemption prices each candidate by the
// cost of evicting it, and backfill reservation by the time at which it ends.
//
// The search frees capacity greedily, as victim_offers.h describes. If the gang requires a single
// domain, it does so in each domain and picks the cheapest. The planner then verifies that the gang
// fits, and every victim that turns out not to be needed is reprieved, the most expensive first.
//
// A cheap victim can use up what a guarantee or a PodDisruptionBudget allows, so that the victims
// that were really needed are refused. The search then falls back on victim_enumeration.h.
#pragma once

#include "placement/search/victim_ask.h"

namespace weft {

struct VictimSet {
  std::vector<std::size_t> candidates;
  std::vector<Allocation> placement;
  Price price;
};

// Leaves the cluster and the accounts unchanged.
std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask);

// A quick check before `find_victims`: whether the gang would fit if the nodes were empty.
bool could_fit_if_empty(Admission& admission, const GangAsk& gang);

}  // namespace weft
