#include "tests/faults/scheduler_view.h"

#include <fmt/core.h>

#include "placement/cluster/holdings.h"
#include "placement/explain/cluster_stats.h"

namespace weft {
namespace {

NodeGpus place_of(const Scheduler& scheduler, const Allocation& allocation) {
  return {scheduler.cluster()[allocation.node].spec.name, holding_of(allocation).cards};
}

}  // namespace

std::optional<ReservationView> view_reservation(const Scheduler& scheduler) {
  const Reservation* reservation = scheduler.reservations().queue_head();
  if (reservation == nullptr || reservation->allocations.empty() ||
      reservation->owner->members.empty()) {
    return std::nullopt;
  }
  ReservationView view{.member = reservation->owner->members.front()->uid(),
                       .start = reservation->from,
                       .is_stale = reservation->is_stale};
  view.places.reserve(reservation->allocations.size());
  for (const Allocation& allocation : reservation->allocations) {
    view.places.push_back(place_of(scheduler, allocation));
  }
  return view;
}

std::vector<HoldView> view_holds(const Scheduler& scheduler) {
  const Reservation* reservation = scheduler.reservations().queue_head();
  std::vector<HoldView> holds;
  for (const auto& [uid, pod] : scheduler.pods()) {
    if (!pod.holds()) continue;
    holds.push_back({uid, place_of(scheduler, *pod.allocation),
                     reservation != nullptr && reservation->awaited.contains(pod.arrival)});
  }
  return holds;
}

std::string node_allocated_to(const Scheduler& scheduler, const std::string& uid) {
  const std::optional<Allocation>& allocation = scheduler.pods().at(uid).allocation;
  return allocation ? scheduler.cluster()[allocation->node].spec.name : "";
}

bool keeps_capacity_for_preemptor(const Scheduler& scheduler, const std::string& uid) {
  const Reservation* preemption =
      scheduler.reservations().find(*scheduler.pods().at(uid).gang, Reservation::Kind::preemption);
  return preemption != nullptr && !preemption->allocations.empty();
}

std::string replay_snapshot(const Scheduler& scheduler,
                            const std::function<void(std::vector<PodSpec>&)>& reorder) {
  StateSnapshot snapshot = scheduler.snapshot();
  reorder(snapshot.pods);
  const Scheduler replica(std::move(snapshot));
  std::map<std::string, std::string> decisions;
  for (const auto& [uid, pod] : replica.pods()) {
    if (!pod.allocation) continue;
    const auto [node, gpus] = place_of(replica, *pod.allocation);
    decisions[uid] = fmt::format("{} {}:{} {}\n", uid, node, gpus.to_string(), pod.is_victim());
  }
  std::string text;
  for (const auto& [uid, decision] : decisions) text += decision;
  return text;
}

std::vector<std::string> list_leaks(const Scheduler& scheduler) {
  std::vector<std::string> leaks;
  const ClusterStats stats = scheduler.stats();
  if (stats.free_gpus != stats.gpus) leaks.emplace_back("GPUs are still taken in an empty cluster");
  for (const QueueStats& queue : stats.queues) {
    if (queue.resources.front().used != 0) leaks.push_back(queue.name + " is still charged");
  }
  if (!scheduler.pods().empty() || !scheduler.ended().empty()) {
    leaks.emplace_back("pods are remembered");
  }
  if (scheduler.next_deadline() != kNever) leaks.emplace_back("the loop does not come to rest");
  return leaks;
}

}  // namespace weft
