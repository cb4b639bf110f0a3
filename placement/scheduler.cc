// The facts from the watches.
#include "placement/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include "placement/cluster/holdings.h"

namespace weft {
namespace {

// How long planning waits, after a restart, to learn the fate of the last run's Bindings.
constexpr Duration kInheritanceWait = 2s;

std::string gang_key(const PodSpec& spec) {
  return spec.membership.gang.empty() ? spec.ref.uid : spec.ref.ns + '/' + spec.membership.gang;
}

// What a pod's place depends on. Labels change often, and matter only to peer rules.
bool same_wishes(const PodSpec& a, const PodSpec& b) {
  const auto wishes = [](const PodSpec& pod) {
    const Membership& gang = pod.membership;
    return std::tie(pod.request, pod.invalid, pod.gated, pod.terminating, gang.gang, gang.stage,
                    gang.minimum, gang.awaits, gang.owner_unseen, gang.queue, gang.rank,
                    gang.layout, gang.later, gang.service, pod.terms);
  };
  return wishes(a) == wishes(b);
}

}  // namespace

void Scheduler::upsert_pdb(PdbSpec budget) {
  budgets_.upsert(std::move(budget));
  retry_the_hindered();
}

void Scheduler::remove_pdb(const std::string& ns, const std::string& uid) {
  budgets_.remove(ns, uid);
  retry_the_hindered();
}

void Scheduler::set_pdbs_known(bool known) {
  budgets_.are_known = known;
  retry_the_hindered();
}

void Scheduler::retry_the_hindered() {
  for (const auto& [sort_key, gang] : waiting_) {
    if (gang->preemption_blocker && gang->preemption_blocker->reason == Reason::disruption_budget)
      mark_changed(gang);
  }
}

Pod* Scheduler::find(const std::string& uid) {
  const auto entry = pods_.find(uid);
  return entry == pods_.end() ? nullptr : &entry->second;
}

void Scheduler::upsert_pod(PodSpec spec, Time now) {
  accounting_.pass_time(now);
  // A member that succeeded still counts toward its gang's minimum.
  if (spec.finished && (!spec.succeeded || spec.membership.gang.empty())) {
    remove_pod(spec.ref.uid, now);
    if (spec.ours) {
      ended_[spec.ref.uid] = {spec.ref, spec.node, spec.membership.gang, spec.membership.owners,
                              spec.succeeded};
    }
    return;
  }
  if (!spec.ours && spec.node.empty()) return;
  const auto [entry, fresh] = pods_.try_emplace(spec.ref.uid);
  Pod& pod = entry->second;
  if (fresh) {
    pod.arrival = ++arrivals_;
    pod.seen_at = now;
    if (spec.ours) planner_.observe(spec.request);
  }
  if (pod.phase == Phase::succeeded) return;
  pod.writer.observe(spec, now);
  if (spec.finished) {
    end(pod, /*succeeded=*/true, now);
    pod.spec = std::move(spec);
    join_gang(pod, now);
  } else if (!spec.node.empty()) {
    update_bound(pod, std::move(spec), now);
  } else if (pod.phase != Phase::bound) {  // Else the watch is merely behind our own Binding.
    update_pending(pod, std::move(spec), now);
  }
  attend(pod, now);
}

void Scheduler::update_pending(Pod& pod, PodSpec spec, Time now) {
  if (pod.writer.has_seen_watch_probe()) mark_changed(pod.gang);
  if (pod.phase == Phase::binding) {
    spec.membership = pod.membership();  // Too late to change gangs.
    spec.start_id = pod.spec.start_id;
    pod.spec = std::move(spec);
    return;
  }
  if (pod.phase == Phase::held && spec.parked != pod.spec.parked) {
    pod.plan_nomination(spec.parked, now);
  }
  if (pod.gang != nullptr && same_wishes(spec, pod.spec)) {
    if (pod.waits() && (spec.is_hopeless != pod.spec.is_hopeless || pod.gang->awaits_verdict)) {
      mark_changed(pod.gang);
    }
    pod.spec = std::move(spec);
    return;
  }
  // It gives up what it had as the pod that it was, and then lines up as the pod that it is.
  requeue(pod, spec.terminating ? "the pod is being deleted" : "the pod changed", now);
  pod.spec = std::move(spec);
  pod.pause.reset();
  pod.reporter.forget_numbers();
  join_gang(pod, now);
  requeue(pod, "", now);
}

void Scheduler::update_bound(Pod& pod, PodSpec spec, Time now) {
  // The Binding is the record: what is later written over its annotations changes nothing.
  const bool first_sight = pod.spec.node.empty();
  if (!first_sight) {
    if (spec.gpus != pod.spec.gpus && !std::exchange(pod.edit_reported, true)) {
      notify(pod, "DecisionEdited",
             fmt::format("Its weft.scheduler/gpus was changed from \"{}\". Put that back: after a "
                         "restart, weft "
                         "knows which GPUs the pod has from this annotation alone.",
                         pod.spec.gpus.to_string()));
    }
    spec.gpus = pod.spec.gpus;
    spec.slices = pod.spec.slices;
    spec.terms = pod.spec.terms;
    spec.start_id = pod.spec.start_id;
    spec.membership.gang = pod.membership().gang;
    spec.membership.service = pod.membership().service;
    // By weft's own clock, which may not be the API server's.
    if (spec.terminating) spec.gone_by = pod.spec.gone_by.value_or(now + spec.grace);
  }
  const NodeId node = cluster_.find_or_add(spec.node);
  const Allocation allocation = allocation_of(spec, node, cluster_[node]);
  if (pod.call) {
    const bool as_planned = pod.allocation && pod.allocation->node == allocation.node;
    answer(pod, as_planned ? "" : fmt::format("the pod is bound to {}", spec.node));
  }
  if (spec.terminating && pod.writer.is_evicting()) confirm_eviction(pod, now);
  const std::optional<Allocation> before = pod.allocation;
  const bool news = first_sight || spec.terminating != pod.spec.terminating ||
                    spec.membership.minimum != pod.membership().minimum ||
                    spec.membership.later != pod.membership().later;
  set_claim(pod, std::nullopt);  // It stands in the books under its old spec.
  pod.spec = std::move(spec);
  set_claim(pod, allocation);
  if (before != allocation) {
    cluster_.allocate(allocation);
    if (before) cluster_.release(*before);
    disturbed_.insert(allocation.node);
  }
  if (pod.phase != Phase::bound) mark_bound(pod);
  if (!news) return;
  if (pod.spec.ours && !pod.membership().gang.empty()) {
    join_gang(pod, now);
  } else {
    leave_gang(pod);
  }
}

void Scheduler::remove_pod(const std::string& uid, Time now) {
  accounting_.pass_time(now);
  ended_.erase(uid);
  Pod* pod = find(uid);
  if (pod == nullptr) return;
  end(*pod, /*succeeded=*/false, now);
  leave_gang(*pod);
  agenda_.erase({pod->attend_at, pod->arrival});
  pods_.erase(std::string(uid));
}

void Scheduler::end(Pod& pod, bool succeeded, Time now) {
  if (succeeded && pod.phase == Phase::binding) mark_bound(pod);
  if (!succeeded && pod.writer.is_evicting()) confirm_eviction(pod, now);
  if (pod.evicted && !pod.eviction.is_done) budgets_.settle(pod.spec.ref, now);
  if (!succeeded && pod.is_to_be_replaced()) keep_room(pod, now);
  if (!succeeded) note_lost_start(pod);
  pod.writer.spare();
  requeue(pod, "the pod is gone", now);
  pod.writer.settle();
  move_to(pod, succeeded ? Phase::succeeded : Phase::idle);
}

void Scheduler::join_gang(Pod& pod, Time now) {
  const std::string key = gang_key(pod.spec);
  if (pod.gang == nullptr || pod.gang->key != key) {
    leave_gang(pod);
    const auto [entry, fresh] = gangs_.try_emplace(key);
    Gang& gang = entry->second;
    if (fresh) {
      gang = {key,
              pod.membership().gang,
              {.minus_priority = -std::int64_t{pod.spec.priority},
               .created = pod.spec.created,
               .arrival = ++arrivals_}};
    }
    if (fresh || pod.spec.node.empty()) gang.controller = pod.membership().controller;
    gang.members.push_back(&pod);
    gang.last_joined = now;
    ++gang.roster;
    pod.gang = &gang;
    if (fresh) assign_queue(gang);
  } else if (!pod.spec.terminating && !pod.spec.finished) {
    pod.gang->controller = pod.membership().controller;
  }
  mark_changed(pod.gang);
}

// A gang with no one left is removed in the next round.
void Scheduler::leave_gang(Pod& pod) {
  if (pod.gang == nullptr) return;
  std::erase(pod.gang->members, &pod);
  ++pod.gang->roster;
  mark_changed(std::exchange(pod.gang, nullptr));
}

void Scheduler::retire_controller(const std::string& uid) {
  for (auto& [key, gang] : gangs_) {
    if (gang.controller != uid) continue;
    gang.controller.clear();
    mark_changed(&gang);
  }
}

void Scheduler::start(Time now) {
  started_at_ = now;
  accounting_.pass_time(now);
  stop_awaiting_old_cuts(now);  // Nodes may have been shown before any time was.
  review_capacity();
  accounting_.start_metering(std::exchange(saved_ledger_, {}));
  for (const Node& node : cluster_.nodes()) report_topology(node);
  resume_mending(std::exchange(saved_mending_, {}), now);
  for (const auto& [sort_key, gang] : GangsInOrder(changed_)) {
    assign_queue(*gang);
    for (Pod* pod : gang->members) {
      if (pod->waits() && pod->spec.preemption_record) resume_preemption(*pod, now);
    }
  }
  replan_preemptions(now);
  for (Pod* pod : accounting_.all_pods()) {
    if (pod->spec.preemption_record) finish_off_remnant(*pod, now);
    attend(*pod, now);
    report_failed_cards(*pod);
  }
  for (const auto& [sort_key, gang] : std::exchange(changed_, {})) {
    gang->sort_key.is_new = !gang->preemption && std::ranges::none_of(gang->members, &Pod::runs);
    if (std::ranges::any_of(gang->members, &Pod::waits)) gang->sort_key.created = gang->oldest();
    mark_changed(gang);
    for (Pod* pod : gang->members) {
      if (pod->waits() && !pod->spec.nominated_node.empty()) inherit_binding(*pod, now);
    }
  }
  plan_from_ = inherited_.empty() ? now : now + kInheritanceWait;
}

// Which GPUs its Binding names is not known, so the whole node is closed until that is settled. Its
// queue is charged meanwhile.
void Scheduler::inherit_binding(Pod& pod, Time now) {
  Resources at_most = pod.spec.request.resources;
  at_most.pods = kClosesANode;
  set_claim(pod, Allocation{cluster_.find_or_add(pod.spec.nominated_node), at_most});
  cluster_.allocate(*pod.allocation);
  move_to(pod, Phase::binding);
  inherited_.insert(pod.uid());
  pod.writer.doubt(now);
  attend(pod, now);
}

bool Scheduler::schedules(const std::string& uid) const {
  const auto entry = pods_.find(uid);
  return entry != pods_.end() && entry->second.spec.ours;
}

}  // namespace weft
