#include "placement/binding/evictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "placement/state/elastic_members.h"

namespace weft {
namespace {

// How long a PodDisruptionBudget's status may take to show an eviction.
constexpr Duration kStatusLag = 10s;
// A persistent eviction is tried again within a minute, which renews this.
constexpr Duration kRefusalLasts = 2min;
// A pod whose eviction was refused is no victim for a time, which doubles up to this.
constexpr Duration kLongestRefusal = 5min;
// The owner gets one Event for all the pods that are evicted for one cause within this time.
constexpr Duration kOwnerEventPeriod = 1min;

}  // namespace

bool is_still_to_evict(const Pod* victim) {
  return victim != nullptr && victim->phase == Phase::bound && !victim->spec.terminating &&
         !victim->is_evicted();
}

void Evictor::evict(Pod& pod, EvictionCause cause, Persistence persistence, Time now) {
  pod.eviction = {.is_wanted = true, .cause = std::move(cause)};
  state_.accounting().update(pod);
  queue_.mark_changed(pod.gang);
  if (pod.spec.terminating) return;
  state_.pdbs().spend(pod.spec);
  if (persistence != Persistence::none) send(pod, persistence, now);
}

void Evictor::send(Pod& victim, Persistence persistence, Time now) {
  victim.eviction.ends_gang =
      victim.gang != nullptr && std::ranges::none_of(victim.gang->members, &Pod::runs);
  victim.writer.evict(persistence);
  reconciler_.reconcile(victim, now);
}

void Evictor::cancel(Pod& victim, Time now) {
  victim.eviction = {};
  victim.writer.cancel_eviction();
  state_.pdbs().settle(victim.spec.ref, now);
  state_.accounting().update(victim);
  queue_.mark_changed(victim.gang);
  // A preemptor may have counted on the victim's capacity.
  for (const Reservation& preemption : reservations_.all(Reservation::Kind::preemption)) {
    queue_.mark_changed(preemption.owner);
  }
  reconciler_.reconcile(victim, now);
}

bool Evictor::confirm(Pod& victim, Time now) {
  if (victim.is_evicted()) return false;
  victim.eviction.done_at = now;
  state_.pdbs().settle(victim.spec.ref, now + kStatusLag);
  if (const EvictionCause& cause = *victim.eviction.cause; !cause.reason.empty()) {
    outbox_.notify(victim.spec, cause.reason, cause.text, Event::Tells::of_its_eviction);
    notify_owner(victim, now);
  }
  return true;
}

void Evictor::notify_owner(const Pod& victim, Time now) {
  const OwnerRef& owner = victim.membership().owner->ref;
  const EvictionCause& cause = *victim.eviction.cause;
  if (!owner) return;
  std::erase_if(told_owners_,
                [&](const auto& each) { return each.second + kOwnerEventPeriod <= now; });
  if (!told_owners_.try_emplace({owner.uid, cause.text}, now).second) return;
  const bool has_company = victim.eviction.ends_gang && victim.gang != nullptr;
  outbox_.add(
      Event{.about = Event::About::owner,
            .ns = victim.spec.ref.ns,
            .name = owner.name,
            .uid = owner.uid,
            .reason = cause.reason,
            .text = fmt::format("Pod {}{}: {}", victim.spec.ref.name,
                                has_company ? ", with the rest of its gang" : "", cause.text),
            .api_version = owner.api_version,
            .kind = owner.kind});
}

bool Evictor::note_refusal(Pod& victim, const std::string& error, Time now) {
  const bool persists = victim.writer.is_evicting();
  const bool is_first = victim.refused_until < now;
  victim.refused_until =
      now + (persists ? kRefusalLasts : backoff(victim.refusals++, kStatusLag, kLongestRefusal));
  if (!persists) {
    cancel(victim, now);
    return true;
  }
  // The refusals may go on for long, and meanwhile the pod uses none of its budgets' allowance.
  state_.pdbs().settle(victim.spec.ref, now);
  if (is_first) {
    outbox_.notify(
        victim.spec.ref, "EvictionRefused",
        fmt::format("The eviction of this pod ({}) was refused, and will be tried again: {}",
                    victim.eviction.cause->reason, error));
    reservations_.mark_heads_stale(
        [&](const Reservation& head) { return head.counts_on(victim, now); });
  }
  return false;
}

void Evictor::forget(Pod& pod, Time now) {
  if (pod.is_victim() && !pod.is_evicted()) state_.pdbs().settle(pod.spec.ref, now);
  pod.writer.cancel_eviction();
}

void Evictor::cancel_rest(std::span<Pod* const> victims, const std::string& lead, bool has_evicted,
                          Time now) {
  if (victims.empty()) return;
  const Pod& first = *victims.front();
  const bool has_begun = has_evicted || first.writer.is_eviction_sent();
  const auto is_left = [&](const Pod* pod) {
    return pod->gang == first.gang && is_still_to_evict(pod);
  };
  const bool is_broken = has_begun && first.gang != nullptr && is_below_minimum(*first.gang) &&
                         std::ranges::any_of(victims, is_left);
  if (is_broken) partly_evicted_[first.gang] = lead;
  cancel_except(victims, is_broken ? first.gang : nullptr, now);
}

void Evictor::cancel_all(std::span<Pod* const> victims, Time now) {
  cancel_except(victims, nullptr, now);
}

void Evictor::cancel_except(std::span<Pod* const> victims, const Gang* evicted_whole, Time now) {
  for (Pod* victim : victims) {
    if (!is_still_to_evict(victim)) continue;
    if (evicted_whole != nullptr && victim->gang == evicted_whole) {
      send(*victim, Persistence::insists, now);
    } else if (victim->writer.is_eviction_sent()) {
      send(*victim, Persistence::this_try, now);
    } else {
      cancel(*victim, now);
    }
  }
}

void Evictor::resume_partial_eviction(Pod& lead, Time now) {
  const std::vector<std::string>& victims = lead.spec.preemption_record->victims;
  const auto next = std::ranges::find_if(
      victims, [this](const std::string& uid) { return is_still_to_evict(state_.find_pod(uid)); });
  if (next == victims.begin() || next == victims.end()) return;
  const Pod& next_victim = *state_.find_pod(*next);
  const Gang* gang = next_victim.gang;
  if (next_victim.is_victim() || gang == nullptr || !is_below_minimum(*gang) ||
      !state_.settings().evictions) {
    return;
  }
  partly_evicted_[gang] = lead.uid();
  lead.writer.record(lead.spec.preemption_record);
  for (Pod* pod : gang->members) {
    if (!is_still_to_evict(pod) || std::ranges::count(victims, pod->uid()) == 0) continue;
    evict(*pod,
          {.reason = pod->spec.terms.queue == lead.spec.terms.queue ? "Preempted" : "Reclaimed",
           .text = fmt::format("Evicted with the rest of its gang, to free capacity for pod {}.",
                               lead.spec.ref.path()),
           .preemptor = name_workload(lead.spec, lead.spec.terms.queue)},
          Persistence::insists, now);
  }
}

void Evictor::review_partial_eviction(const Gang& gang, Time now) {
  const auto is_being_evicted = [](const Pod* pod) { return pod->writer.is_evicting(); };
  if (!partly_evicted_.contains(&gang) || std::ranges::any_of(gang.members, is_being_evicted)) {
    return;
  }
  remove_record_if_unused(partly_evicted_.extract(&gang).mapped(), now);
}

void Evictor::remove_record_if_unused(const std::string& lead, Time now) {
  Pod* pod = state_.find_pod(lead);
  if (pod == nullptr || std::ranges::count(std::views::values(partly_evicted_), lead) > 0) return;
  if (pod->gang != nullptr) {
    const Reservation* preemption = reservations_.find(*pod->gang, Reservation::Kind::preemption);
    if (preemption != nullptr && preemption->lead == lead) return;
  }
  pod->writer.record(std::nullopt);
  reconciler_.reconcile(*pod, now);
}

}  // namespace weft
