#include "tests/faults/scheduler_view.h"

#include <fmt/core.h>

#include "placement/census.h"
#include "placement/holdings.h"

namespace weft {
namespace {

NodeGpus place_of(const Scheduler& scheduler, const Claim& claim) {
  return {scheduler.cluster()[claim.node].spec.name, holding_of(claim).cards};
}

}  // namespace

std::optional<ReservationView> view_reservation(const Scheduler& scheduler) {
  const auto& reservation = scheduler.reservation();
  if (!reservation || reservation->room.empty() || reservation->gang->members.empty()) {
    return std::nullopt;
  }
  ReservationView view{.member = reservation->gang->members.front()->uid(),
                       .start = reservation->start};
  view.places.reserve(reservation->room.size());
  for (const Claim& claim : reservation->room) view.places.push_back(place_of(scheduler, claim));
  return view;
}

std::vector<HoldView> view_holds(const Scheduler& scheduler) {
  const auto& reservation = scheduler.reservation();
  std::vector<HoldView> holds;
  for (const auto& [uid, pod] : scheduler.pods()) {
    if (!pod.holds()) continue;
    holds.push_back({uid, place_of(scheduler, *pod.claim),
                     reservation && reservation->awaited.contains(pod.arrival)});
  }
  return holds;
}

std::string node_allocated_to(const Scheduler& scheduler, const std::string& uid) {
  const std::optional<Claim>& claim = scheduler.pods().at(uid).claim;
  return claim ? scheduler.cluster()[claim->node].spec.name : "";
}

bool keeps_capacity_for_preemptor(const Scheduler& scheduler, const std::string& uid) {
  const auto& preemption = scheduler.pods().at(uid).gang->preemption;
  return preemption && !preemption->room.empty();
}

std::string replay_snapshot(const Scheduler& scheduler,
                            const std::function<void(std::vector<PodSpec>&)>& reorder) {
  Facts facts = scheduler.facts();
  reorder(facts.pods);
  const Scheduler replica(std::move(facts));
  std::map<std::string, std::string> decisions;
  for (const auto& [uid, pod] : replica.pods()) {
    if (!pod.claim) continue;
    const auto [node, gpus] = place_of(replica, *pod.claim);
    decisions[uid] = fmt::format("{} {}:{} {}\n", uid, node, gpus.to_string(), pod.evicted);
  }
  std::string text;
  for (const auto& [uid, decision] : decisions) text += decision;
  return text;
}

std::vector<std::string> list_leaks(const Scheduler& scheduler) {
  std::vector<std::string> leaks;
  const Census census = take_census(scheduler);
  if (census.free_gpus != census.gpus)
    leaks.emplace_back("GPUs are still taken in an empty cluster");
  for (const QueueCensus& queue : census.queues) {
    if (queue.resources.front().used != 0) leaks.push_back(queue.name + " is still charged");
  }
  if (!scheduler.pods().empty() || !scheduler.ended().empty()) {
    leaks.emplace_back("pods are remembered");
  }
  if (scheduler.next_deadline() != kNever) leaks.emplace_back("the loop does not come to rest");
  return leaks;
}

}  // namespace weft
