// Shortlists the nodes on which capacity for a gang is cheapest to free, so that the exact search
// can skip the rest of a large cluster. The estimate uses only GPUs, CPU and memory, and errs on
// the hopeful side: if it finds no capacity, there is none, and no node is cheaper than it says.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "placement/actions/departure.h"
#include "placement/actions/victim_index.h"
#include "placement/search/victim_ask.h"
#include "placement/state/reservations.h"

namespace weft {

// Which of the nodes on which the gang could be placed are wanted.
enum class Extent : std::uint8_t { any, cheapest, all };

struct ShortlistAsk {
  const GangAsk& gang;
  QuotaScope scope;
  // Capacity that is reserved for a preemptor or for maintenance is left out, and the nodes of
  // heads and bookings come last.
  std::vector<const Reservation*> reservations;
  Extent extent = Extent::cheapest;
  std::optional<Price> at_most;  // Nodes that would cost more than this are left out.
};

// It may leave out the pods whose first rank is above `highest_rank`.
using ListDepartures = std::function<void(NodeId, const VictimIndex::Records&,
                                          std::int64_t highest_rank, std::vector<Departure>& out)>;

struct Shortlist {
  std::vector<NodeId> nodes;  // It is empty if the gang cannot be made to fit.
  Price estimate;             // Of the victims on those nodes.
  bool is_local = false;
  bool has_every_node = false;  // No other could take a member, or has pods that would free quota.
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
  // The pods on the shortlisted nodes. If the shortlist is local, the gang is also confined to
  // them.
  SearchArea(GangAsk gang, const Shortlist& shortlist, const Planner& planner,
             const Accounting& accounting);

  GangAsk ask;
  std::optional<std::vector<Pod*>> pods;
  NodeFilter nodes;  // The nodes on which a view of the cluster must be right.
};

}  // namespace weft
