// The state as facts, and back.
#include <algorithm>
#include <set>

#include "placement/cluster/holdings.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

// Long enough ago that no pod is given more time for its owner, its gang or kube-scheduler.
constexpr Duration kSettled = 3s;

std::vector<const Pod*> by_arrival(const std::unordered_map<std::string, Pod>& pods) {
  std::vector<const Pod*> sorted;
  sorted.reserve(pods.size());
  for (const auto& [uid, pod] : pods) sorted.push_back(&pod);
  std::ranges::sort(sorted, {}, &Pod::arrival);
  return sorted;
}

void sort_as_they_came(std::vector<PodSpec>& pods, const std::vector<std::string>& arrivals) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::string& uid : arrivals) places.emplace(uid, places.size());
  std::ranges::stable_sort(pods, {}, [&](const PodSpec& pod) {
    const auto place = places.find(pod.ref.uid);
    return std::pair(place == places.end() ? places.size() : place->second, pod.created);
  });
}

}  // namespace

GangRecovery Scheduler::recovery() const {
  GangRecovery kept;
  for (const auto& [sort_key, gang] : broken_) {
    std::ranges::copy(gang->partial_binds, std::back_inserter(kept.partial_binds));
  }
  for (const auto& [sort_key, gang] : keeping_room_) {
    for (const Vacancy& vacancy : gang->vacancies) {
      kept.room.push_back({gang->key, gang->queue_name, gang->controller,
                           cluster_[vacancy.allocation.node].spec.name, vacancy});
    }
  }
  return kept;
}

Memory Scheduler::memory() const {
  Memory memory{planner_.mix().counts(), accounting_.accounts().recent_use()};
  for (const Pod* pod : by_arrival(pods_)) memory.arrivals.push_back(pod->uid());
  memory.recovery = recovery();
  for (const auto& [sort_key, gang] : waiting_) {
    if (gang->lapsed_until > accounting_.now()) memory.lapsed_until[gang->key] = gang->lapsed_until;
  }
  return memory;
}

StateSnapshot Scheduler::snapshot() const {
  StateSnapshot snapshot{
      .as_of = accounting_.now(), .settings = cluster_.settings(), .memory = memory()};
  snapshot.settings.queues = std::make_shared<QueueTree>(*snapshot.settings.queues);
  if (budgets_.are_known) snapshot.budgets = budgets_.all();
  for (const Node& node : cluster_.nodes()) {
    if (node.exists) snapshot.nodes.push_back(node.spec);
  }
  snapshot.pods.reserve(pods_.size());
  for (const auto& [uid, pod] : pods_) {
    PodSpec& spec = snapshot.pods.emplace_back(pod.spec);
    if (!spec.node.empty() || (pod.phase != Phase::bound && !pod.is_being_bound())) continue;
    // The watch has yet to show its Binding.
    Holding holding = holding_of(*pod.allocation);
    spec.node = cluster_[pod.allocation->node].spec.name;
    spec.gpus = holding.cards;
    spec.slices = std::move(holding.slices);
    spec.terms = pod.granted;
  }
  return snapshot;
}

Scheduler::Scheduler(StateSnapshot snapshot) {
  const Time before = snapshot.as_of - kSettled;
  Memory& memory = snapshot.memory;
  configure(std::move(snapshot.settings), before);
  for (NodeSpec& node : snapshot.nodes) {
    set_dra_devices(node.name, node.dra_devices);
    upsert_node(std::move(node));
  }
  budgets_.are_known = snapshot.budgets.has_value();
  for (PdbSpec& budget : snapshot.budgets.value_or(std::vector<PdbSpec>())) {
    budgets_.upsert(std::move(budget));
  }
  sort_as_they_came(snapshot.pods, memory.arrivals);
  for (PodSpec& pod : snapshot.pods) {
    pod.nominated_node.clear();  // No Binding of this scheduler's can be on its way.
    upsert_pod(std::move(pod), before);
  }

  if (memory.mix) planner_.restore(*std::move(memory.mix));
  saved_ledger_ = {.as_of = snapshot.as_of, .recent = memory.recent_use.value_or(RecentUse())};
  saved_mending_ = std::move(memory.recovery);
  for (const auto& [key, until] : memory.lapsed_until) {
    if (gangs_.contains(key)) gangs_.at(key).lapsed_until = until;
  }
  start(snapshot.as_of);
  advance(snapshot.as_of);
}

void Scheduler::resume_mending(GangRecovery recovery, Time now) {
  for (SavedReservation& room : recovery.room) keep_again(std::move(room), now);
  const std::set<std::string> broken(recovery.partial_binds.begin(), recovery.partial_binds.end());
  for (const auto& [uid, pod] : pods_) {
    const std::string& start = pod.spec.start_id;
    // If that member is still there, it tells how the start ended.
    if (pod.gang != nullptr && pod.runs() && broken.contains(start) && !pods_.contains(start)) {
      pod.gang->partial_binds.insert(start);
    }
  }
}

void Scheduler::keep_again(SavedReservation room, Time now) {
  const std::optional<NodeId> node = cluster_.find(room.node);
  if (!node || !is_still_free(cluster_[*node], room.vacancy.allocation)) return;
  const auto [entry, fresh] = gangs_.try_emplace(room.gang);
  Gang& gang = entry->second;
  if (fresh) {
    gang = {.key = room.gang,
            .name = room.gang.substr(room.gang.find('/') + 1),
            .sort_key = {.arrival = ++arrivals_},
            .controller = std::move(room.controller),
            .queue_name = std::move(room.queue)};
    assign_queue(gang);
  }
  room.vacancy.allocation.node = *node;
  // The run that saved it may have had a clock that was ahead.
  if (Time& until = room.vacancy.until; until != kNever) {
    until = std::min(until, now + cluster_.settings().restart_hold);
  }
  cluster_.allocate(gang.vacancies.emplace_back(std::move(room.vacancy)).allocation);
  accounting_.enter(gang);
  mark_changed(&gang);
}

}  // namespace weft
