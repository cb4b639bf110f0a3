// A pod's changes of stage, and its deadlines.

#include <algorithm>

#include "placement/scheduler.h"

namespace weft {
namespace {

constexpr Duration kLongestPause = 5min;

Time hold_ends(const Pod& pod) {
  const Gang& gang = *pod.gang;
  if (pod.phase == Phase::at_gate && gang.gate.is_open()) return kNever;
  if (pod.phase != Phase::held) return pod.since + Scheduler::kHold;
  // While kube-scheduler works through a large gang, those it has not reached are not to blame.
  return std::max(pod.since, gang.last_passed) +
         (pod.nominate_at == kNever ? Scheduler::kShortHold : Scheduler::kHold);
}

}  // namespace

void Scheduler::move_to(Pod& pod, Phase phase) {
  pod.phase = phase;
  if (pod.holds()) {
    holding_[pod.arrival] = &pod;
  } else {
    holding_.erase(pod.arrival);
  }
  if (inherited_.erase(pod.uid()) > 0 && inherited_.empty()) plan_from_ = {};
}

// Only records it: the cluster is the caller's to change.
void Scheduler::set_claim(Pod& pod, std::optional<Allocation> allocation) {
  pod.allocation = std::move(allocation);
  accounting_.enter(pod);
  const std::string& service = pod.membership().service;
  if (service.empty()) return;
  auto& replicas = replicas_[service];
  replicas[pod.arrival] = &pod;
  if (!pod.allocation) replicas.erase(pod.arrival);
  if (replicas.empty()) replicas_.erase(service);
}

// Turns the pod's claim into a vacancy of its gang.
void Scheduler::keep_room(Pod& pod, Time now) {
  if (!pod.allocation || pod.gang == nullptr) return;
  pod.gang->vacancies.push_back({*pod.allocation, pod.membership().stage, pod.membership().rank,
                                 now + cluster_.settings().restart_hold});
  set_claim(pod, std::nullopt);
  accounting_.enter(*pod.gang);
}

void Scheduler::requeue(Pod& pod, const std::string& error, Time now) {
  if (Gang* gang = pod.gang;
      gang != nullptr && pod.phase >= Phase::held && pod.phase <= Phase::binding) {
    if (gang->gate.leave(pod.uid())) gang->partial_binds.insert(gang->gate.start_id());
    // The room is what lets a start that broke off be completed.
    if (!gang->partial_binds.empty() && !gang->name.empty() && !inherited_.contains(pod.uid())) {
      keep_room(pod, now);
    }
  }
  answer(pod, error);
  if (pod.allocation) cluster_.release(*pod.allocation);
  set_claim(pod, std::nullopt);
  pod.writer.nominate("");
  move_to(pod, pod.spec.gated || pod.spec.terminating ? Phase::idle : Phase::waiting);
  mark_changed(pod.gang);
}

Pause& Scheduler::set_back(Pod& pod, Refusal why, Duration first_pause, Time now) {
  requeue(pod, why.detail, now);
  return pod.pause.emplace(
      Pause{now + backoff(pod.setbacks++, first_pause, kLongestPause), std::move(why)});
}

void Scheduler::answer(Pod& pod, std::string error) {
  if (pod.call) effects_.emplace_back(BindAnswer{*pod.call, std::move(error)});
  pod.call.reset();
}

void Scheduler::mark_changed(Gang* gang) {
  if (gang != nullptr) changed_[gang->sort_key] = gang;
}

// Does what is due for one pod, sends its next write, and notes when it next needs attention.
void Scheduler::attend(Pod& pod, Time now) {
  agenda_.erase({pod.attend_at, pod.arrival});
  pod.attend_at = kNever;
  if (!started()) return;
  expire(pod, now);
  const auto wake_at = [&](Time time) {
    if (time > now) pod.attend_at = std::min(pod.attend_at, time);
  };

  if (pod.holds()) {
    const bool nominated = now >= pod.nominate_at || pod.phase == Phase::at_gate;
    pod.writer.nominate(nominated ? cluster_[pod.allocation->node].spec.name : "");
    wake_at(pod.nominate_at);
    wake_at(std::min(hold_ends(pod), now + kHold));
  } else if (pod.phase == Phase::waiting) {
    wake_at(pod.rejected_until);
    if (pod.pause) wake_at(pod.pause->until);
  } else if (pod.phase == Phase::bound) {
    wake_at(enforce_runtime(pod, now));
  }
  if (auto write = pod.writer.next(pod.spec.ref, now)) effects_.emplace_back(*std::move(write));
  wake_at(pod.writer.retry_at());
  if (pod.attend_at != kNever) agenda_[{pod.attend_at, pod.arrival}] = &pod;
}

// Those who are late for their holds: the pod itself, or for one at the gate the members still on
// their way. kube-scheduler cannot see a hold that is not nominated, so it has had that room to
// offer all along, and waiting pods like this one which it still refuses would only waste it in
// turn.
std::vector<Pod*> Scheduler::find_latecomers(Pod& pod) {
  std::vector<Pod*> late;
  for (Pod* each : pod.phase == Phase::at_gate ? pod.gang->members : std::vector{&pod}) {
    if (each->phase == Phase::held || each->phase == Phase::passed) late.push_back(each);
  }
  if (pod.phase != Phase::held || pod.nominate_at != kNever) return late;
  for (const auto& [sort_key, gang] : waiting_) {
    for (Pod* other : gang->members) {
      const bool refused =
          other->phase == Phase::waiting && other->spec.parked == Parked::in_tree && !other->pause;
      if (refused && other->spec.request == pod.spec.request) late.push_back(other);
    }
  }
  return late;
}

void Scheduler::expire(Pod& pod, Time now) {
  if (pod.holds() && now >= hold_ends(pod)) {
    const Refusal why{Reason::no_room,
                      "weft has room for it, but kube-scheduler did not send it there. "
                      "kube-scheduler's own Event says why; if there is none, check that it runs."};
    for (Pod* each : find_latecomers(pod)) {
      set_back(*each, why, kHold, now).ends_on_an_offer = true;
      if (each != &pod) attend(*each, now);
    }
    if (pod.holds()) requeue(pod, "the rest of its gang did not come in time", now);
  }
  if (pod.phase != Phase::waiting) return;
  const bool pause_ends = pod.pause && now >= pod.pause->until;
  const bool rejections_end = !pod.rejected.empty() && now >= pod.rejected_until;
  if (pause_ends) pod.pause.reset();
  if (rejections_end) {
    pod.rejected.clear();
    ++pod.rejections_outlived;
  }
  if (pause_ends || rejections_end) mark_changed(pod.gang);
}

void Scheduler::notify(const Pod& pod, std::string_view reason, std::string text,
                       Event::Tells tells) {
  const PodRef& ref = pod.spec.ref;
  effects_.emplace_back(Event{.ns = ref.ns,
                              .name = ref.name,
                              .uid = ref.uid,
                              .reason = std::string(reason),
                              .text = std::move(text),
                              .tells = tells});
}

}  // namespace weft
