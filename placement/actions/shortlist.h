// Shortlists the nodes on which capacity for a gang is cheapest to free, so that the exact search
// can skip the rest of a large cluster. The estimate uses only GPUs, CPU and memory, and errs on the
// hopeful side: if it finds no capacity, there is none.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "placement/actions/victim_index.h"
#include "placement/search/victim_ask.h"
#include "placement/state/reservations.h"

namespace weft {

struct ShortlistAsk {
  const GangAsk& gang;
  QuotaScope scope;
  // Capacity that is reserved for a preemptor is left out, and the nodes of heads come last.
  std::vector<const Reservation*> reservations;
};

// A pod that may leave, and the price of that. The default price is for one that leaves anyway.
struct Departure {
  Price price;
  const VictimIndex::Record* pod = nullptr;
};
using ListDepartures =
    std::function<void(std::span<const VictimIndex::Record> pods, std::vector<Departure>& out)>;

struct Shortlist {
  std::vector<NodeId> cheapest;  // It is empty if the gang cannot be made to fit.
  Price estimate;                // Of the victims on those nodes.
  std::vector<NodeId> useful;    // Every node on which the gang could be placed.
  bool is_local = false;
  // Pods on other nodes than the useful ones cannot help either.
  bool is_complete = false;
};

inline bool needs_a_shortlist(const State& state) {
  return state.accounting().count_pods() > state.settings().work_limits.pods_searched_in_full;
}

// Whether the gang can be placed with no regard to other nodes than those that it gets.
bool is_local(const GangAsk& gang, const Cluster& cluster);

Shortlist make_shortlist(Admission& admission, VictimIndex& index, const ShortlistAsk& ask,
                         const ListDepartures& list_departures);

// The part of the cluster that one search looks at.
struct SearchArea {
  // The whole cluster.
  explicit SearchArea(GangAsk gang) : ask(std::move(gang)) {}
  // The pods on `nodes`. If the shortlist is local, the gang is also confined to them.
  SearchArea(GangAsk gang, const Shortlist& shortlist, std::span<const NodeId> nodes,
             const Planner& planner, const Accounting& accounting);

  GangAsk ask;
  std::optional<std::vector<Pod*>> pods;
  NodeFilter nodes;  // The nodes on which a view of the cluster must be right.
};

}  // namespace weft
