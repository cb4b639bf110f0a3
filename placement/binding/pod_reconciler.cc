#include "placement/binding/pod_reconciler.h"

#include <algorithm>

namespace weft {
namespace {

constexpr Duration kLongestPause = 5min;
constexpr Duration kInheritanceWait = 2s;
// kube-scheduler is behind if it takes this long to reach a hold while this many exist.
constexpr Duration kSlowPass = 5s;
constexpr std::size_t kHoldsInABurst = 16;
// In a full cluster kube-scheduler never calls `filter`, even for a pod that it would now accept.
// So its refusal of a pod is believed only for this long once the capacity is gone.
constexpr Backoff::Policy kAfterRefusal{5min, 1h};

// Whether weft has no reason of its own to expect that kube-scheduler refuses the pod.
bool should_be_schedulable(const Pod& pod) {
  return (pod.waits() || pod.phase == Phase::held) && !pod.pause && pod.membership().awaits.empty();
}

// A call to `bind` must end before kube-scheduler's httpTimeout of 5 min.
constexpr Duration kLongestWaitAtGate = 290s;
constexpr Duration kWaitAtGatePerMember = 100ms;
// kube-scheduler waits this long for a pod's volumes between `filter` and `bind`, and then retries.
constexpr Duration kVolumeTimeout = 10min;
// It retries sooner if the provisioner fails. After so many failures, the node is given up.
constexpr int kMaxVolumeFailures = 3;

// Whether kube-scheduler is waiting for the volumes of some member. The whole gang waits with it.
bool is_provisioning(const Gang& gang, Time now) {
  return gang.has_bound_volumes && std::ranges::any_of(gang.members, [&](const Pod* pod) {
           return pod->phase == Phase::passed && pod->is_provisioned_before_bind() &&
                  pod->volume_failures < kMaxVolumeFailures &&
                  now < pod->since + kVolumeTimeout + kHold;
         });
}

PodWrite::Evict describe_eviction(const Pod& pod) {
  return {pod.membership().owner, pod.eviction.cause->is_overrun, pod.spec.is_counted_by_job,
          pod.eviction.ends_gang};
}

}  // namespace

bool PodReconciler::awaits_a_volume(const Pod& pod, Time now) {
  return pod.holds() && pod.membership().binds_volumes && is_provisioning(*pod.gang, now);
}

Time PodReconciler::hold_ends(const Pod& pod, Time now) const {
  const Gang& gang = *pod.gang;
  if (is_provisioning(gang, now)) return now + kHold;
  if (pod.phase == Phase::passed) return pod.since + kHold;
  // While kube-scheduler works through a large gang, no member is late.
  const Time last_news = std::max(pod.since, gang.last_passed);
  if (pod.phase == Phase::at_gate) {
    const Duration longest =
        std::min(kHold + kWaitAtGatePerMember * gang.needed, kLongestWaitAtGate);
    if (gang.has_bound_volumes && !gang.gate.is_open()) return last_news + kHold;
    return gang.gate.is_open() ? kNever : std::min(last_news + kHold, pod.since + longest);
  }
  if (pod.nominate_at == kNever) return last_news + kShortHold;
  // Nor is any hold of a burst, for as long as kube-scheduler is still passing others of that
  // burst.
  const bool is_in_the_burst = last_slow_pass_.held_since <= pod.since + kHold;
  return std::max(last_news, is_in_the_burst ? last_slow_pass_.at : Time()) + kHold;
}

// Only the first pass renews the hold, or a pod that always fails later would keep it for ever. But
// a pod is not to blame if kube-scheduler has given up waiting for its volumes.
void PodReconciler::pass(Pod& pod, Time now) {
  const bool binds_volumes = pod.is_provisioned_before_bind();
  const bool has_timed_out = binds_volumes && now >= pod.since + kVolumeTimeout - kHold;
  if (pod.phase == Phase::passed && binds_volumes && !has_timed_out) ++pod.volume_failures;
  if (pod.phase != Phase::held && (pod.phase != Phase::passed || !has_timed_out)) return;
  pod.gang->has_bound_volumes |= binds_volumes;
  if (now - pod.since >= kSlowPass && holders_.size() >= kHoldsInABurst) {
    last_slow_pass_ = {pod.since, now};
  }
  pod.since = pod.gang->last_passed = now;
  // From 1.35 on kube-scheduler nominates such a pod itself, which weft must not undo.
  if (binds_volumes || pod.devices.step != DeviceProgress::Step::none) pod.nominate_at = now;
  set_phase(pod, Phase::passed);
}

void PodReconciler::note_volumes_bound(Pod& pod, Time now) {
  if (pod.holds()) pod.gang->last_passed = now;
  if (pod.phase == Phase::passed) pod.since = now;
}

void PodReconciler::leave_gate(Pod& pod, std::string error, Time now) {
  answer(pod, std::move(error));
  if (pod.phase != Phase::at_gate || pod.gang->gate.is_open()) return;
  pod.gang->gate.leave(pod.uid());
  set_phase(pod, Phase::held);
  pod.nominate_at = now;
}

void PodReconciler::reconcile(Pod& pod, Time now) {
  if (!is_started_) return;
  note_new_verdict(pod);
  const bool has_its_turn = pod.holds() && !awaits_its_turn(pod);
  if (has_its_turn && now >= hold_ends(pod, now)) expire_hold(pod, now);
  // The member keeps its hold, and kube-scheduler brings it back to the gate.
  const bool may_outlast_its_call =
      pod.phase == Phase::at_gate && pod.gang->has_bound_volumes && !pod.gang->gate.is_open();
  if (may_outlast_its_call && now >= pod.since + kLongestWaitAtGate - kHold) {
    leave_gate(pod, "the volumes of its gang are still being provisioned", now);
    pod.since = now;
    pod.writer.wake();
  }
  if (pod.waits()) expire_backoffs(pod, now);

  Time next = kNever;
  const auto wake_at = [&](Time time) {
    if (time > now) next = std::min(next, time);
  };
  if (pod.holds() && has_its_turn) {
    const bool is_nominated = now >= pod.nominate_at || pod.phase == Phase::at_gate;
    pod.writer.nominate(is_nominated ? state_.cluster()[pod.allocation->node].spec.name : "");
    wake_at(pod.nominate_at);
    wake_at(std::min(hold_ends(pod, now), now + kHold));
  } else if (pod.waits()) {
    wake_at(pod.rejection_backoff.until());
    if (pod.pause) wake_at(pod.pause_backoff.until());
  } else if (pod.phase == Phase::bound) {
    if (!pod.is_victim()) next = std::max(pod.runtime_check_at, now + 1ms);
    review_termination(pod, now);
    if (pod.spec.gone_by) wake_at(*pod.spec.gone_by + Pod::kOverdue + 1ms);
  }
  if (auto write = pod.writer.next(pod.spec.ref, describe_eviction(pod), now)) {
    outbox_.add(*std::move(write));
  }
  wake_at(pod.writer.retry_at());
  timers_.set(&pod, next);
}

// A stuck pod stops counting against its queue's quota, and no one can wait for it any more.
void PodReconciler::review_termination(Pod& pod, Time now) {
  if (pod.entry.is_stuck || !pod.is_stuck(now)) return;
  state_.accounting().update(pod);
  state_.cluster().note_gain();
  queue_.mark_changed(pod.gang);
  reservations_.mark_heads_stale(
      [&](const Reservation& head) { return head.awaited.contains(pod.arrival); });
}

// The late pod is the one whose hold expired, or, if that one is at the gate, the members that have
// not reached the gate.
void PodReconciler::expire_hold(Pod& pod, Time now) {
  if (pod.phase == Phase::held && pod.nominate_at == kNever) {
    expire_unnominated_hold(pod, now);
    return;
  }
  const Refusal why{Reason::no_room,
                    "weft has capacity for this pod, but kube-scheduler did not schedule it there. "
                    "See its FailedScheduling event; if there is none, check that kube-scheduler "
                    "is running."};
  for (Pod* late : pod.phase == Phase::at_gate ? pod.gang->members : std::vector{&pod}) {
    if (late->phase != Phase::held && late->phase != Phase::passed) continue;
    std::vector<NodeId>& failed_nodes = late->gang->failed_nodes;
    if (late->volume_failures > 0 &&
        std::ranges::count(failed_nodes, late->allocation->node) == 0) {
      failed_nodes.push_back(late->allocation->node);
    }
    pause(*late, {.why = why, .ends_on_an_offer = true}, kHold, now);
    if (late != &pod) reconcile(*late, now);
  }
  if (pod.holds()) requeue(pod, "the rest of its gang did not come in time", now);
}

// kube-scheduler cannot see a hold that is not nominated, so it could have offered that capacity to
// any pod all along. The other pods that fit there and that it still rejects would only waste the
// capacity in turn, so they are set aside too.
void PodReconciler::expire_unnominated_hold(Pod& pod, Time now) {
  const NodeId node = pod.allocation->node;
  set_aside(pod, now);
  for (const auto& [sort_key, gang] : queue_.waiting()) {
    for (Pod* other : gang->members) {
      const bool is_rejected =
          other->waits() && other->spec.parked == Parked::in_tree && should_be_schedulable(*other);
      if (!is_rejected) continue;
      const bool is_alike =
          other->spec.request == pod.spec.request && *other->profile == *pod.profile;
      if (!is_alike && !visible_.has_lasted(*other, now - kShortHold, now, node)) continue;
      set_aside(*other, now);
      reconcile(*other, now);
    }
  }
}

void PodReconciler::note_verdict(Pod& pod, Parked parked, Time now) {
  if (parked == Parked::by_weft && pod.pause && pod.pause->ends_on_an_offer &&
      pod.spec.parked == Parked::in_tree) {
    pod.pause.reset();  // The earlier verdict was shown only after the call to `filter`.
    queue_.mark_changed(pod.gang);
  }
  if (awaits_a_volume(pod, now)) return;
  const bool awaits_devices =
      pod.holds() && pod.devices.is_allocated_by_weft && !pod.devices.has_been_written;
  if (parked == Parked::in_tree && is_started_ && should_be_schedulable(pod) && !awaits_devices &&
      visible_.has_lasted(pod, pod.ungated_at, now)) {
    // Its allocation tied it to one node, so the refusal says nothing of the others.
    if (pod.holds() && pod.devices.has_been_written) {
      pod.rejected.push_back(pod.allocation->node);
      pod.rejection_backoff.wait(kAfterRefusal, now);
    }
    set_aside(pod, now);
  } else if (pod.phase == Phase::held) {
    if (parked == Parked::in_tree && awaits_devices) pod.devices.write_at = now;
    if (parked == Parked::in_tree) note_release(pod, now);
    pod.plan_nomination(parked, now);
  }
}

// Leaves out of planning a pod that kube-scheduler refuses although there is capacity for it.
void PodReconciler::set_aside(Pod& pod, Time now) {
  const Refusal why{Reason::no_room,
                    "kube-scheduler rejects this pod for a reason other than resources, so weft "
                    "holds no capacity and evicts nothing for it. See its FailedScheduling event."};
  requeue(pod, why.detail, now);
  pod.pause = Pod::Pause{.why = why, .ends_on_an_offer = true};
  pod.pause_backoff.fail(kAfterRefusal, now);
  pod.reporter.forget_numbers();
}

void PodReconciler::note_release(const Pod& pod, Time now) {
  if (pod.allocation && VisibleCapacity::is_visible(pod, now)) {
    visible_.note_gain(pod.allocation->node, now);
  }
}

void PodReconciler::expire_backoffs(Pod& pod, Time now) {
  if (pod.pause && !pod.pause_backoff.is_waiting(now)) {
    const bool is_still_refused = pod.pause->ends_on_an_offer &&
                                  pod.spec.parked == Parked::in_tree &&
                                  visible_.has_lasted(pod, now - kShortHold, now);
    pod.pause.reset();
    queue_.mark_changed(pod.gang);
    if (is_still_refused) set_aside(pod, now);
  }
  if (!pod.rejected.empty() && !pod.rejection_backoff.is_waiting(now)) {
    pod.rejected.clear();
    pod.rejection_backoff.escalate();
    queue_.mark_changed(pod.gang);
  }
}

void PodReconciler::hold(Pod& pod, Allocation allocation, Time now) {
  state_.adopt(pod, std::move(allocation));
  pod.admitted_to = pod.gang->queue_name;
  pod.volume_failures = 0;
  const bool takes_devices = pod.spec.request.claims || !pod.allocation->devices->empty();
  pod.devices = {
      .step = takes_devices ? DeviceProgress::Step::unwritten : DeviceProgress::Step::none,
      .hold = ++holds_};
  pod.since = now;
  pod.plan_nomination(pod.spec.parked, now);
  set_phase(pod, Phase::held);
  order_.add(pod);
  reconcile(pod, now);
}

void PodReconciler::note_new_verdict(const Pod& pod) {
  if (pod.spec.request.claims || pod.devices.step != DeviceProgress::Step::none) {
    pods_with_devices_.insert(pod.uid());
  }
  if (tracks_verdicts_ && pod.spec.ours && pod.phase != Phase::bound) {
    new_verdicts_.insert(pod.uid());
  }
}

void PodReconciler::set_phase(Pod& pod, Phase phase) {
  note_new_verdict(pod);
  pod.phase = phase;
  if (pod.holds()) {
    holders_[pod.arrival] = &pod;
  } else {
    holders_.erase(pod.arrival);
  }
  inherited_.erase(pod.uid());
  if (phase == Phase::held) return;
  for (Pod* next : order_.remove(pod)) {
    next->since = state_.accounting().now();
    note_new_verdict(*next);
    timers_.set(next, next->since);
  }
}

void PodReconciler::requeue(Pod& pod, const std::string& error, Time now) {
  Gang* gang = pod.gang;
  const bool was_starting = pod.holds() || pod.phase == Phase::binding;
  note_release(pod, now);
  if (gang != nullptr && was_starting) {
    if (gang->gate.leave(pod.uid())) state_.add_partial_bind(*gang, gang->gate.start_id());
    // A partial bind can be completed only if the capacity of its other members stays reserved.
    if (!gang->partial_binds.empty() && !gang->name.empty() && !is_inherited(pod)) {
      reservations_.reserve_for_replacement(pod, now);
    }
  }
  answer(pod, error);
  state_.release(pod);
  pod.writer.nominate("");
  set_phase(pod, pod.spec.gated || pod.spec.terminating ? Phase::idle : Phase::waiting);
  was_starting ? queue_.mark_changed(gang) : queue_.mark_changed_soon(gang, now);
}

void PodReconciler::pause(Pod& pod, Pod::Pause pause, Duration first_wait, Time now) {
  requeue(pod, pause.why.detail, now);
  pod.pause = std::move(pause);
  pod.pause_backoff.fail({first_wait, kLongestPause}, now);
}

void PodReconciler::answer(Pod& pod, std::string error) {
  if (pod.call) outbox_.add(BindAnswer{*pod.call, std::move(error)});
  pod.call.reset();
}

// On a node that is overcommitted, the pod that arrived last gives way.
void PodReconciler::recheck_holds(const std::set<NodeId>& nodes, Time now) {
  const auto still_fits = [this](const Pod& pod) {
    Statement without_it = state_.open_statement();
    without_it.release(*pod.allocation);
    return can_allocate(state_.cluster()[pod.allocation->node], pod.spec.request, *pod.allocation);
  };
  for (const NodeId node : nodes) visible_.note_gain(node, now);
  const auto latest_first = holders_ | std::views::values | std::views::reverse;
  std::vector<Pod*> pods(latest_first.begin(), latest_first.end());
  const auto is_unsent = [](const Pod* pod) { return pod->writer.can_withdraw(); };
  for (const NodeId node : nodes) {
    std::ranges::copy_if(state_.accounting().pods_on_node(node), std::back_inserter(pods),
                         is_unsent);
  }
  for (Pod* pod : pods) {
    const bool can_give_way = pod->holds() || is_unsent(pod);
    if (!can_give_way || !nodes.contains(pod->allocation->node) || still_fits(*pod)) continue;
    pod->writer.withdraw();
    requeue(*pod, "it no longer fits its node", now);
    reconcile(*pod, now);
  }
}

void PodReconciler::recheck_queue(Gang& gang, Time now) {
  state_.update_terms(gang);
  if (gang.gate.is_open()) return;
  for (Pod* pod : gang.members) {
    if (!pod->holds() || pod->admitted_to == gang.queue_name) continue;
    requeue(*pod, "its queue changed", now);
    reconcile(*pod, now);
  }
}

// It is not known which GPUs such a Binding names, so the pod takes the whole node until its fate
// is known. Its queue is charged meanwhile.
void PodReconciler::inherit_bindings(const GangsInOrder& gangs, Time now) {
  inherited_until_ = now + kInheritanceWait;
  for (const auto& [sort_key, gang] : gangs) {
    for (Pod* pod : gang->members) {
      if (!pod->waits() || pod->spec.nominated_node.empty()) continue;
      Resources at_most = pod->spec.request.resources;
      at_most.pods = kBlocksWholeNode;
      state_.allocate(*pod, {state_.cluster().find_or_add(pod->spec.nominated_node), at_most});
      set_phase(*pod, Phase::binding);
      inherited_.insert(pod->uid());
      pod->writer.doubt(now);
      reconcile(*pod, now);
    }
  }
}

}  // namespace weft
