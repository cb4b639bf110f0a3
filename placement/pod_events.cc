#include "placement/pod_events.h"

#include <fmt/core.h>

#include <utility>

#include "placement/state/runtime_prediction.h"

namespace weft {
namespace {

// Compares all that a pod's placement depends on. Labels are left out, because they change often
// and must not cost the pod its hold.
bool asks_the_same(const PodSpec& a, const PodSpec& b) {
  const auto inputs = [](const PodSpec& pod) {
    const Membership& gang = pod.membership;
    return std::tie(pod.request, pod.invalid, pod.gated, pod.terminating, gang.gang, gang.stage,
                    gang.minimum, gang.awaits, gang.owner_unseen, gang.queue, gang.rank,
                    gang.layout, gang.roles, gang.later, gang.service, gang.owner->revision.service,
                    gang.owner->revision.id, gang.hints, pod.priority, pod.terms);
  };
  return inputs(a) == inputs(b);
}

bool concerns_its_gang(const Membership& a, const Membership& b) {
  return std::tie(a.minimum, a.roles, a.later, a.controller, a.restarts_on_gpu_failure) !=
         std::tie(b.minimum, b.roles, b.later, b.controller, b.restarts_on_gpu_failure);
}

// A volume is provisioned for the node that the pod holds, and the watches show that in steps. None
// of those steps may cost the pod its hold, as long as the volume can be used from that node.
void keep_hold_for_volumes(Pod& pod, PodSpec& spec, const Node& node) {
  if (!pod.membership().binds_volumes) return;
  if (spec.membership.binds_volumes) {
    spec.membership.awaits.clear();
    spec.membership.owner_unseen = false;
  }
  if (spec.request.rules.selects(node.spec.name, node.spec.labels)) {
    pod.spec.request.rules.volumes = spec.request.rules.volumes;
  }
}

// The Binding is the record, so later edits of its annotations change nothing.
void keep_binding(PodSpec& spec, const PodSpec& bound, Time now) {
  spec.gpus = bound.gpus;
  spec.slices = bound.slices;
  spec.start_id = bound.start_id;
  spec.membership.gang = bound.membership.gang;
  spec.membership.service = bound.membership.service;
  // This goes by weft's own clock, which may differ from the API server's.
  if (spec.terminating) spec.gone_by = bound.gone_by.value_or(now + spec.grace);
}

}  // namespace

void PodEvents::upsert(PodSpec spec, Time now) {
  if (spec.finished && !spec.terminating && spec.disruption == Disruption::none) {
    if (const Pod* pod = parts_.state.find_pod(spec.ref.uid)) {
      note_finished_run(parts_.state, *pod, now);
    }
  }
  // A gang member that succeeded is kept, because it still counts toward the gang's minimum.
  if (spec.finished && (!spec.succeeded || spec.membership.gang.empty())) {
    erase(spec.ref.uid, &spec, now);
    if (spec.ours) parts_.state.add_ended(spec);
    return;
  }
  if (!spec.ours && spec.node.empty()) return;
  Pod* pod = parts_.state.find_pod(spec.ref.uid);
  const bool is_new = pod == nullptr;
  if (is_new) {
    // The API server's clock may be ahead of weft's.
    if (spec.gone_by) spec.gone_by = std::min(*spec.gone_by, now + spec.grace);
    pod = &parts_.state.add_pod(spec.ref.uid, now);
  }
  if (pod->phase == Phase::succeeded) return;
  if (!spec.finished) parts_.claim_resolver.resolve(spec);
  if (is_new && spec.ours) parts_.planner.observe(spec.request);
  pod->writer.observe(spec, now);
  if (parts_.state.update_profile(*pod, spec) && pod->waits()) {
    parts_.queue.mark_changed_soon(pod->gang, now);
  }
  if (spec.finished) {
    end(*pod, /*has_succeeded=*/true, now);
    parts_.reports.note_end(*pod, spec, now);
    pod->spec = std::move(spec);
    join_gang(*pod, now);
  } else if (!spec.node.empty()) {
    update_bound(*pod, std::move(spec), now);
  } else if (pod->phase != Phase::bound) {  // Otherwise the watch is behind weft's own Binding.
    if (is_new) parts_.idle_replacements.recognize(spec, now);
    update_pending(*pod, std::move(spec), now);
  }
  reconcile(*pod, now);
}

void PodEvents::update_pending(Pod& pod, PodSpec spec, Time now) {
  if (parts_.idle_replacements.contains(spec.ref.uid)) spec.may_preempt = false;
  if (pod.spec.awaits_admission) pod.ungated_at = pod.holds() ? pod.since : now;
  if (pod.writer.has_seen_watch_probe()) parts_.queue.mark_changed(pod.gang);
  if (pod.phase == Phase::binding) {
    spec.membership = pod.membership();  // It is too late to change gangs.
    spec.start_id = pod.spec.start_id;
    if (spec.request.claims) spec.request = pod.spec.request;  // And to change devices.
    pod.spec = std::move(spec);
    return;
  }
  if (pod.holds()) keep_hold_for_volumes(pod, spec, parts_.state.cluster()[pod.allocation->node]);
  if (pod.gang != nullptr && asks_the_same(spec, pod.spec)) {
    if (pod.membership().binds_volumes && !spec.membership.binds_volumes) {
      PodReconciler::note_volumes_bound(pod, now);
    }
    if (spec.membership.owner != pod.membership().owner) {
      parts_.queue.mark_changed_soon(pod.gang, now);
    }
    if (pod.waits() && pod.gang->awaits_verdict) parts_.queue.mark_changed_soon(pod.gang, now);
    if (spec.parked != pod.spec.parked) parts_.reconciler.note_verdict(pod, spec.parked, now);
    pod.spec = std::move(spec);
    return;
  }
  // The pod gives up its hold under its old spec, and then enters the queue under its new one.
  parts_.reconciler.requeue(pod, spec.terminating ? "the pod is being deleted" : "the pod changed",
                            now);
  pod.spec = std::move(spec);
  pod.pause.reset();
  pod.reporter.forget_numbers();
  join_gang(pod, now);
  parts_.reconciler.requeue(pod, "", now);
  parts_.start_timeout.apply_backoff(pod, now);
  parts_.idle_replacements.apply_backoff(pod, now);
}

void PodEvents::update_bound(Pod& pod, PodSpec spec, Time now) {
  const bool is_first_sight = pod.spec.node.empty();
  const bool is_own_binding = pod.granted && (pod.phase == Phase::bound || pod.is_being_bound());
  if (is_first_sight) parts_.idle_replacements.forget(pod.uid());
  if (!is_first_sight || is_own_binding) {
    parts_.terms.keep(is_first_sight ? *pod.granted : pod.spec.terms, spec);
  }
  if (!is_first_sight) {
    if (spec.gpus != pod.spec.gpus && !std::exchange(pod.edit_reported, true)) {
      parts_.outbox.notify(
          pod.spec.ref, "DecisionEdited",
          fmt::format("The annotation weft.scheduler/gpus was changed from \"{}\". Restore it: "
                      "after a restart, weft knows the pod's GPUs from this annotation alone.",
                      pod.spec.gpus.to_string()));
    }
    keep_binding(spec, pod.spec, now);
  }
  if (pod.call) {
    const bool is_as_planned =
        pod.allocation && pod.allocation->node == parts_.state.cluster().find(spec.node);
    parts_.reconciler.answer(pod, is_as_planned ? "" : "the pod is bound to " + spec.node);
  }
  if (spec.terminating && pod.writer.is_evicting()) confirm_eviction(pod, now);
  if (spec.terminating && !pod.spec.terminating && !is_first_sight) {
    parts_.reports.note_deletion(pod, spec, now);
  }
  const bool concerns_gang = is_first_sight || spec.terminating != pod.spec.terminating ||
                             spec.priority != pod.spec.priority ||
                             concerns_its_gang(spec.membership, pod.membership());
  if (pod.gang != nullptr && spec.terminating && !pod.spec.terminating) pod.gang->is_intact = false;
  const bool was_movable = parts_.state.accounting().movable().contains(pod.arrival);
  parts_.state.update_bound(pod, std::move(spec));
  if (pod.phase != Phase::bound) {
    mark_bound(pod);
  } else if (!was_movable) {
    offer_if_movable(pod);
  }
  if (is_first_sight && !is_own_binding && parts_.reconciler.is_started()) {
    parts_.terms.review(pod, now);
  }
  if (!concerns_gang) return;
  if (pod.spec.ours && !pod.membership().gang.empty()) {
    join_gang(pod, now);
  } else {
    parts_.queue.mark_changed(State::leave_gang(pod));
  }
}

void PodEvents::remove(const std::string& uid, Time now) { erase(uid, nullptr, now); }

void PodEvents::erase(const std::string& uid, const PodSpec* finished, Time now) {
  parts_.state.erase_ended(uid);
  Pod* pod = parts_.state.find_pod(uid);
  if (pod == nullptr) return;
  end(*pod, /*has_succeeded=*/false, now);
  parts_.reports.note_end(*pod, finished != nullptr ? *finished : pod->spec, now);
  parts_.queue.mark_changed_soon(State::leave_gang(*pod), now);
  parts_.timers.cancel(pod);
  parts_.terms.forget(uid);
  parts_.idle_replacements.forget(uid);
  parts_.state.erase_pod(*pod);
}

void PodEvents::end(Pod& pod, bool has_succeeded, Time now) {
  if (has_succeeded) {
    if (pod.phase == Phase::binding) mark_bound(pod);
  } else {
    if (pod.writer.is_evicting()) confirm_eviction(pod, now);
    parts_.incomplete.note_lost_member(pod, now);
  }
  parts_.utilization.note_end(pod, now);
  parts_.evictor.forget(pod, now);
  parts_.claims.remove_user(pod.uid(), pod.spec.ours);
  parts_.reconciler.requeue(pod, "the pod is gone", now);
  pod.writer.settle();
  parts_.reconciler.set_phase(pod, has_succeeded ? Phase::succeeded : Phase::idle);
}

void PodEvents::finish_write(WriteResult result, Time now) {
  Pod* pod = parts_.state.find_pod(result.uid);
  if (pod == nullptr) return;
  const bool was_binding = pod->phase == Phase::binding;
  const PodWriter::Progress progress = pod->writer.finish(result, now);
  if (progress.evicted) confirm_eviction(*pod, now);
  if (progress.eviction_refused && pod->phase == Phase::bound && !pod->is_evicted()) {
    const std::string preemptor = pod->eviction.cause->for_gang;
    if (parts_.evictor.note_refusal(*pod, *progress.eviction_refused, now)) {
      parts_.preempt.note_refusal(preemptor, *pod, *progress.eviction_refused, now);
    }
  }
  if (progress.record_stored || pod->writer.has_seen_watch_probe()) {
    parts_.queue.mark_changed(pod->gang);
  }
  if (result.pod && !result.pod->node.empty() && pod->phase < Phase::bound) {
    // A reply comes without the pod's owners.
    const PodSpec* as_watched = parts_.claims.find_user(result.uid);
    result.pod->membership = as_watched != nullptr ? as_watched->membership : pod->membership();
    upsert(*std::move(result.pod), now);
    return;
  }
  if (was_binding && progress.bound) {
    mark_bound(*pod);
    parts_.reconciler.answer(*pod, "");
  } else if (was_binding && progress.failure) {
    parts_.binder.note_failed_binding(*pod, *progress.failure, now);
  }
  reconcile(*pod, now);
}

void PodEvents::reconcile(Pod& pod, Time now) {
  if (!parts_.reconciler.is_started()) return;
  parts_.runtime_limit.check(pod, now);
  parts_.reconciler.reconcile(pod, now);
}

void PodEvents::join_gang(Pod& pod, Time now) {
  parts_.queue.mark_changed(parts_.state.join_gang(pod, now));
  parts_.queue.mark_changed_soon(pod.gang, now);
}

void PodEvents::mark_bound(Pod& pod) {
  const bool is_own_binding = pod.is_being_bound();
  if (is_own_binding) parts_.preempt.note_bound_member(*pod.gang);
  parts_.binder.mark_bound(pod);
  parts_.reports.note_binding(pod, is_own_binding);
  offer_if_movable(pod);
}

// A waiting gang may now fit by moving this pod.
void PodEvents::offer_if_movable(const Pod& pod) {
  if (parts_.state.accounting().movable().contains(pod.arrival)) parts_.state.cluster().note_gain();
}

void PodEvents::confirm_eviction(Pod& victim, Time now) {
  if (!parts_.evictor.confirm(victim, now)) return;
  parts_.reports.note_eviction(victim, now);
  if (victim.eviction.cause->is_idle) {
    parts_.idle_jobs.note_eviction(victim, now);
    parts_.idle_replacements.expect_for(victim, now);
  }
  parts_.preempt.note_eviction(victim.eviction.cause->for_gang, now);
}

}  // namespace weft
