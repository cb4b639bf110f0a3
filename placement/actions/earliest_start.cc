#include "placement/actions/earliest_start.h"

#include <algorithm>

#include "placement/actions/candidates.h"
#include "placement/actions/shortlist.h"

namespace weft {
namespace {

// The GPUs on each reserved node that will be free by the start and are not reserved.
std::map<NodeId, GpuSet> find_spare_gpus(const Reservation& head, const State& state) {
  std::map<NodeId, GpuSet> spare;
  for (const Allocation& allocation : head.allocations) {
    GpuSet& gpus = spare[allocation.node];
    for (const Pod* pod : state.accounting().pods_on_node(allocation.node)) {
      if (!head.counts_on(*pod, state.accounting().now())) continue;
      gpus = gpus | (pod->allocation->gpus & state.cluster()[allocation.node].healthy);
    }
  }
  for (const Allocation& each : head.allocations) spare[each.node] = spare[each.node] - each.gpus;
  return spare;
}

// Moves the reservation from GPUs that are free now to equally well linked GPUs that will be free
// in time, so that the free ones need not idle.
void avoid_idle_gpus(Reservation& head, const GangAsk& ask, const State& state) {
  std::map<NodeId, GpuSet> spare = find_spare_gpus(head, state);
  for (std::size_t i = 0; i < head.allocations.size(); ++i) {
    Allocation& allocation = head.allocations[i];
    const Node& node = state.cluster()[allocation.node];
    const auto wiring_of = [&](GpuSet gpus) {
      const auto choice = node.devices->choose(gpus, gpus.size(), ask.members[i].request->locality);
      return choice ? std::optional(choice->wiring) : std::nullopt;
    };
    GpuSet& others = spare[allocation.node];
    for (const GpuIndex idle : allocation.gpus & node.free_gpus()) {
      for (const GpuIndex busy : GpuSet(others)) {
        const GpuSet swapped = (allocation.gpus - GpuSet{idle}) | GpuSet{busy};
        if (wiring_of(swapped) != wiring_of(allocation.gpus)) continue;
        allocation.gpus = swapped;
        others = others - GpuSet{busy};
        break;
      }
    }
  }
}

}  // namespace

std::optional<Reservation> find_earliest_start(const State& state, Reservations& reservations,
                                               Admission& admission, Gang& gang, const GangAsk& ask,
                                               Time now) {
  const Cluster& cluster = state.cluster();
  const Accounting& accounting = state.accounting();
  if (!could_fit_if_empty(cluster, ask)) return std::nullopt;
  const Statement view = reservations.future_view_for(gang, /*respects_head=*/false, now);

  std::vector<Candidate> candidates;
  const auto wait_for = [&](std::span<Pod* const> pods) {
    candidates = list_by_end(pods, cluster, gang, now);
    return find_victims(admission, {ask, gang.scope(), candidates});
  };
  std::optional<VictimSet> awaited;
  const Network& network = admission.planner().networks().for_layout(ask.layout);
  if (const auto nodes = shortlist_nodes(cluster, network, accounting, ask)) {
    std::vector<Pod*> pods;
    for (const NodeId node : *nodes) {
      std::ranges::copy(accounting.pods_on_node(node), std::back_inserter(pods));
    }
    awaited = wait_for(pods);
  }
  if (!awaited) awaited = wait_for(accounting.all_pods());
  if (!awaited) return std::nullopt;

  Reservation head{.kind = Reservation::Kind::queue_head,
                   .owner = &gang,
                   .allocations = std::move(awaited->placement),
                   .from = std::max(Time(Duration(awaited->price.rank[0])), now),
                   .awaited_gpus = awaited->price.loss};
  for (const std::size_t index : awaited->candidates) {
    head.awaited.insert(candidates[index].pods.front()->arrival);
  }
  avoid_idle_gpus(head, ask, state);
  return head;
}

}  // namespace weft
