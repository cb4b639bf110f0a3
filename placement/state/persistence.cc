#include "placement/state/persistence.h"

#include <algorithm>
#include <set>

#include "placement/cluster/holdings.h"
#include "placement/search/fit.h"

namespace weft {
namespace {

// The pod's spec, with a Binding that the watch has yet to show.
PodSpec spec_with_binding(const Pod& pod, const Cluster& cluster) {
  PodSpec spec = pod.spec;
  if (!spec.node.empty() || (pod.phase != Phase::bound && !pod.is_being_bound())) return spec;
  Holding holding = holding_of(*pod.allocation);
  spec.node = cluster[pod.allocation->node].spec.name;
  spec.gpus = holding.cards;
  spec.slices = std::move(holding.slices);
  if (pod.granted) spec.terms = *pod.granted;
  return spec;
}

int count_running(const Gang& gang) {
  return static_cast<int>(std::ranges::count_if(gang.members, &Pod::runs));
}

// Returns the owner, or null if the node is gone or the capacity is taken.
Gang* restore_reservation(SavedReservation saved, State& state, Reservations& reservations,
                          Time now) {
  const std::optional<NodeId> node = state.cluster().find(saved.node);
  if (!node || !is_still_free(state.cluster()[*node], saved.allocation)) return nullptr;
  Gang* gang = state.find_gang(saved.gang);
  if (gang == nullptr) {
    gang = &state.add_empty_gang(saved.gang, std::move(saved.queue), std::move(saved.controller));
  }
  saved.allocation.node = *node;
  // The clock of the run that saved it may have been ahead.
  const Time latest = saved.until == kNever ? kNever : now + state.settings().restart_hold;
  reservations.add({.kind = Reservation::Kind::member,
                    .owner = gang,
                    .allocations = {std::move(saved.allocation)},
                    .until = std::min(saved.until, latest),
                    .stage = saved.stage,
                    .rank = std::move(saved.rank)});
  return gang;
}

}  // namespace

GangRecovery save_recovery(const State& state, const Reservations& reservations) {
  GangRecovery recovery{.partial_binds = state.list_partial_binds()};
  for (const auto& [sort_key, gang] : reservations.owners(Reservation::Kind::member)) {
    for (const Reservation& member : reservations.of(*gang, Reservation::Kind::member)) {
      const Allocation& allocation = member.allocations.front();
      recovery.reservations.push_back({gang->key, gang->queue_name, gang->controller,
                                       state.cluster()[allocation.node].spec.name, allocation,
                                       member.stage, member.rank, member.until});
    }
  }
  for (const auto& [key, gang] : state.gangs()) {
    if (gang.is_intact && gang.short_since != kNever) {
      recovery.grown_gangs[key] = count_running(gang);
    }
  }
  return recovery;
}

Memory save_memory(const State& state, GangRecovery recovery, const RequestMix& mix) {
  Memory memory{.mix = mix.counts(),
                .recent_use = state.accounting().accounts().recent_use(),
                .recovery = std::move(recovery),
                .runtimes = state.runtimes()};
  const Accounting& accounting = state.accounting();
  const auto has_budget = [](const Queue& queue) { return queue.spec.budget.has_value(); };
  if (std::ranges::any_of(accounting.tree().queues(), has_budget)) {
    memory.daily_use = accounting.ledger().daily_use(accounting.now());
  }
  std::vector<const Pod*> pods;
  pods.reserve(state.pods().size());
  for (const auto& [uid, pod] : state.pods()) pods.push_back(&pod);
  std::ranges::sort(pods, {}, &Pod::arrival);
  for (const Pod* pod : pods) memory.arrivals.push_back(pod->uid());
  for (const auto& [key, gang] : state.gangs()) {
    if (gang.reservation_backoff.is_waiting(state.accounting().now()) &&
        gang.has_waiting_members()) {
      memory.lapsed_until[key] = gang.reservation_backoff.until();
    }
  }
  for (const Pod* pod : state.accounting().all_pods()) {
    if (pod->has_reclaimed) memory.reclaimers.push_back(pod->uid());
  }
  return memory;
}

StateSnapshot save_snapshot(const State& state, Memory memory) {
  StateSnapshot snapshot{
      .as_of = state.accounting().now(), .settings = state.settings(), .memory = std::move(memory)};
  snapshot.settings.queues = std::make_shared<QueueTree>(*snapshot.settings.queues);
  snapshot.namespaces = state.cluster().pods().namespaces();
  if (state.pdbs().are_known) snapshot.budgets = state.pdbs().all();
  for (const Node& node : state.cluster().nodes()) {
    if (node.exists) snapshot.nodes.push_back(node.spec);
  }
  snapshot.pods.reserve(state.pods().size());
  for (const auto& [uid, pod] : state.pods()) {
    snapshot.pods.push_back(spec_with_binding(pod, state.cluster()));
  }
  return snapshot;
}

std::vector<Gang*> restore_recovery(GangRecovery recovery, State& state, Reservations& reservations,
                                    Time now) {
  std::vector<Gang*> owners;
  for (SavedReservation& saved : recovery.reservations) {
    if (Gang* gang = restore_reservation(std::move(saved), state, reservations, now)) {
      owners.push_back(gang);
    }
  }
  for (const auto& [key, running] : recovery.grown_gangs) {
    if (Gang* gang = state.find_gang(key)) gang->is_intact = count_running(*gang) >= running;
  }
  const std::set<std::string> partial(recovery.partial_binds.begin(), recovery.partial_binds.end());
  for (const auto& [uid, pod] : state.pods()) {
    const std::string& start = pod.spec.start_id;
    // If the member that names the start still exists, that member shows how the start ended.
    if (pod.gang != nullptr && pod.runs() && partial.contains(start) &&
        !state.pods().contains(start)) {
      state.add_partial_bind(*pod.gang, start);
    }
  }
  return owners;
}

void sort_by_arrival(StateSnapshot& snapshot) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::string& uid : snapshot.memory.arrivals) places.emplace(uid, places.size());
  std::ranges::stable_sort(snapshot.pods, {}, [&](const PodSpec& pod) {
    const auto place = places.find(pod.ref.uid);
    return std::pair(place == places.end() ? places.size() : place->second, pod.created);
  });
}

}  // namespace weft
