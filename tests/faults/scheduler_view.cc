#include "tests/faults/scheduler_view.h"

#include <fmt/core.h>

#include "placement/cluster/holdings.h"
#include "placement/explain/cluster_stats.h"
#include "tests/audit/roles.h"
#include "tests/support/audited.h"

namespace weft {
namespace {

NodeGpus place_of(const Scheduler& scheduler, const Allocation& allocation) {
  return {scheduler.cluster()[allocation.node].spec.name, holding_of(allocation).cards};
}

HoldView view_hold(const Scheduler& scheduler, const Pod& pod) {
  const auto is_placed_before = [&](const Pod* other) {
    return other->runs() || (other->holds() && other->membership().rank < pod.membership().rank);
  };
  std::vector<audit::Pod> before;
  for (const Pod* other : pod.gang->members) {
    if (is_placed_before(other)) before.push_back(show(other->spec));
  }
  audit::Members members;
  for (const audit::Pod& each : before) members.push_back(&each);
  HoldView hold{.uid = pod.uid(),
                .place = place_of(scheduler, *pod.allocation),
                .is_elastic = audit::meets_minimums(members)};
  for (const Reservation& each : scheduler.reservations().all(Reservation::Kind::queue_head)) {
    if (each.awaited.contains(pod.arrival) && !each.owner->members.empty()) {
      hold.awaited_by.insert(job_of(each.owner->members.front()->uid()));
    }
  }
  return hold;
}

bool is_being_moved(const Pod& pod) {
  return pod.is_victim() && !pod.spec.terminating && pod.eviction.cause->reason == "Moved";
}

MoveView view_move(const Scheduler& scheduler, const Pod& pod) {
  const Allocation* place = scheduler.moves().find_place(pod.uid());
  return {pod.uid(), place == nullptr ? std::nullopt : std::optional(place_of(scheduler, *place))};
}

PreemptionView view_preemption(const Scheduler& scheduler, const Reservation& preemption) {
  PreemptionView view{job_of(preemption.lead)};
  for (const Allocation& each : preemption.allocations) {
    view.gpus.insert(static_cast<int>(each.resources.gpus));
  }
  for (const auto& [uid, pod] : scheduler.pods()) {
    if (!pod.is_victim_of(*preemption.owner) || pod.spec.terminating) continue;
    view.victims.insert(uid);
    view.is_move |= is_being_moved(pod);
  }
  return view;
}

bool is_being_restarted(const Pod& pod) {
  return pod.phase == Phase::bound && pod.is_victim() && !pod.spec.terminating &&
         pod.eviction.cause->reason == "GangRestarted";
}

RestartView view_restart(const Scheduler& scheduler, const Gang& gang) {
  RestartView view{.job = gang.name};
  for (const Pod* pod : gang.members) {
    if (pod->is_victim() && !pod->spec.terminating) view.leaving.insert(pod->uid());
    if (!is_being_restarted(*pod)) continue;
    view.victims.insert(pod->uid());
    const EvictionCause& cause = *pod->eviction.cause;
    if (cause.keeps_capacity) view.new_place.insert(place_of(scheduler, *pod->allocation).node);
    const auto says = [&](const char* text) { return cause.text.find(text) != std::string::npos; };
    if (says("has failed")) view.cause = RestartView::Cause::failed_gpu;
    if (says("was not running")) view.cause = RestartView::Cause::start_timeout;
  }
  for (const Reservation& each : scheduler.reservations().of(gang, Reservation::Kind::member)) {
    view.new_place.insert(place_of(scheduler, each.allocations.front()).node);
  }
  return view;
}

}  // namespace

std::vector<ReservationView> view_reservations(const Scheduler& scheduler) {
  std::vector<ReservationView> views;
  for (const Reservation& each : scheduler.reservations().all(Reservation::Kind::queue_head)) {
    if ((!each.keeps_capacity() && !each.keeps_quota()) || each.owner->members.empty()) continue;
    ReservationView& view =
        views.emplace_back(ReservationView{.job = job_of(each.owner->members.front()->uid()),
                                           .keeps_capacity = each.keeps_capacity(),
                                           .keeps_quota = each.keeps_quota(),
                                           .start = each.from,
                                           .not_before = each.not_before,
                                           .is_stale = each.is_stale});
    for (const Allocation& allocation : each.allocations) {
      view.places.push_back(place_of(scheduler, allocation));
    }

    for (const auto& [uid, pod] : scheduler.pods()) {
      if (each.needs_quota_of(pod)) view.awaited_for_quota.insert(uid);
    }
  }
  return views;
}

RoundView view_round(const Scheduler& scheduler, Time now) {
  const Reservations& reservations = scheduler.reservations();
  RoundView round{.reservations = view_reservations(scheduler),
                  .is_quiet = reservations.all(Reservation::Kind::member).empty()};
  std::size_t victims = 0;
  std::map<std::string, const Gang*> restarted;
  for (const auto& [uid, pod] : scheduler.pods()) {
    if (pod.holds()) round.holds.push_back(view_hold(scheduler, pod));
    if (is_being_moved(pod)) round.moves.push_back(view_move(scheduler, pod));
    if (is_being_restarted(pod)) restarted[pod.gang->name] = pod.gang;
    const bool is_leaving = pod.spec.terminating && !pod.is_stuck(now);
    if ((pod.allocation && pod.phase != Phase::bound) || is_leaving || !pod.rejected.empty()) {
      round.is_quiet = false;
    }
    victims += pod.is_victim() && !pod.spec.terminating ? 1U : 0U;
  }
  for (const Reservation& each : reservations.all(Reservation::Kind::preemption)) {
    victims -= round.preemptions.emplace_back(view_preemption(scheduler, each)).victims.size();
  }
  for (const auto& [name, gang] : restarted) {
    round.restarts.push_back(view_restart(scheduler, *gang));
  }
  round.is_quiet = round.is_quiet && victims == 0;
  return round;
}

ReservedFor view_reserved_for(const Scheduler& scheduler, const std::string& gang) {
  ReservedFor reserved;
  for (const Reservation& each : scheduler.reservations().all()) {
    if (each.owner->name != gang) continue;
    reserved.members += each.kind == Reservation::Kind::member ? 1 : 0;
    reserved.has_others |= each.kind != Reservation::Kind::member;
    reserved.has_victims |= std::ranges::any_of(each.owner->members, [](const Pod* pod) {
      return pod->is_victim() && !pod->spec.terminating;
    });
  }
  return reserved;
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
  const auto has_taken_gpus = [](const Node& node) { return node.free_gpus() != node.healthy; };
  if (stats.free_gpus != stats.gpus ||
      std::ranges::any_of(scheduler.cluster().nodes(), has_taken_gpus)) {
    leaks.emplace_back("GPUs are still taken in an empty cluster");
  }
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
