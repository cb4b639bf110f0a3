// Evicting one pod: for a preemption, or because its time is up.

#include <fmt/core.h>

#include <ranges>

#include "base/duration.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

using Resolve = PodWriter::Resolve;

// How long a budget's status may take to show an eviction.
constexpr Duration kStatusLag = 10s;

// Too few members are left for it to be of use.
bool is_remnant(const Gang& gang) {
  int minimum = 0;
  int left = 0;
  for (const Pod* pod : gang.members) {
    minimum = std::max(minimum, pod->membership().minimum);
    const bool is_gone =
        pod->spec.terminating || pod->eviction.is_done || pod->writer.is_eviction_sent();
    left += pod->phase >= Phase::bound && !is_gone ? 1 : 0;
  }
  return left < minimum;
}

bool is_still_to_go(const Pod* victim) {
  return victim != nullptr && victim->phase == Phase::bound && !victim->spec.terminating &&
         !victim->eviction.is_done;
}

}  // namespace

void Scheduler::doom(Pod& victim, Gang& gang, Time now) {
  Preemption& preemption = *gang.preemption;
  const QueueId queue = victim.entry.charge.scope.queue;
  const std::string whom = describe(gang, pods_.at(preemption.lead));
  const auto& name = accounting_.tree()[gang.queue].spec.name;
  victim.evicted = true;
  victim.eviction = {
      .for_gang = gang.key,
      .reason = queue == gang.queue ? "Preempted" : "Reclaimed",
      .text = queue == gang.queue
                  ? fmt::format("Evicted to make room for {}, which has priority {} in queue {}; "
                                "this pod has priority {}.",
                                whom, gang.priority(), name, victim.spec.priority)
                  : fmt::format("Evicted to make room for {}: queue {} takes back what it is "
                                "guaranteed, and queue {} had borrowed.",
                                whom, name, accounting_.tree()[queue].spec.name)};
  if (!victim.spec.terminating) budgets_.spend(victim.spec);
  accounting_.enter(victim);
  mark_changed(victim.gang);
  preemption.victims.push_back(victim.uid());
  ++preemption.victims_in_all;
  if (const Time end = victim.ends_by(now); end != kNever) {
    preemption.until = std::max(preemption.until, end + kPatience);
  }
}

void Scheduler::evict_next(Preemption& preemption, Time now) {
  if (preemption.victims.empty()) return;
  for (; !preemption.victims.empty(); preemption.victims.pop_front()) {
    Pod* victim = find(preemption.victims.front());
    if (!is_still_to_go(victim)) continue;
    if (victim->writer.is_evicting()) return;
    preemption.until = std::max(preemption.until, now + victim->spec.grace + kPatience);
    preemption.stalls_at = now + kStall;
    preemption.doubt = {};
    victim->writer.evict(Resolve::until_refused);
    attend(*victim, now);
    return;
  }
  cluster_.note_gain();  // It is the next preemption's turn.
}

// Those still to go stay, unless weft has already broken their gang. Gangs go one after another, so
// that can only be the first.
void Scheduler::spare_victims(Preemption& preemption, Time now, bool even_remnants) {
  std::vector<Pod*> victims;
  for (const std::string& uid : preemption.victims) {
    if (Pod* victim = find(uid)) victims.push_back(victim);
  }
  if (!std::exchange(preemption.victims, {}).empty()) cluster_.note_gain();
  if (victims.empty()) return;
  const Pod& first = *victims.front();
  const bool has_begun = preemption.has_evicted || first.writer.is_eviction_sent();
  const bool is_broken = has_begun && first.gang != nullptr && is_remnant(*first.gang);
  const Gang* remnant = is_broken && !even_remnants ? first.gang : nullptr;
  if (remnant != nullptr) remnants_[remnant] = preemption.lead;
  for (Pod* victim : victims) {
    if (!is_still_to_go(victim)) continue;
    const bool must_go = remnant != nullptr && victim->gang == remnant;
    if (must_go || victim->writer.is_eviction_sent()) {
      victim->writer.evict(must_go ? Resolve::insists : Resolve::this_try);
      attend(*victim, now);
    } else {
      spare(*victim, now);
    }
  }
}

// After a restart, for a preemptor that is bound and still has its claim.
void Scheduler::finish_off_remnant(Pod& lead, Time now) {
  const std::vector<std::string>& victims = lead.spec.preemption_record->victims;
  const auto next = std::ranges::find_if(
      victims, [this](const std::string& uid) { return is_still_to_go(find(uid)); });
  if (next == victims.begin() || next == victims.end() || find(*next)->evicted) return;
  Gang* gang = find(*next)->gang;
  if (gang == nullptr || !is_remnant(*gang) || !cluster_.settings().evictions) return;
  remnants_[gang] = lead.uid();
  lead.writer.record(lead.spec.preemption_record);
  for (Pod* pod : gang->members) {
    if (!is_still_to_go(pod) || std::ranges::count(victims, pod->uid()) == 0) continue;
    pod->eviction = {
        .reason = pod->spec.terms.queue == lead.spec.terms.queue ? "Preempted" : "Reclaimed",
        .text = fmt::format("Evicted with the rest of its gang, to make room for pod {}.",
                            lead.spec.ref.path())};
    evict_regardless(*pod, now);
  }
}

void Scheduler::review_remnant(const Gang& gang, Time now) {
  const auto is_going = [](const Pod* pod) { return pod->writer.is_evicting(); };
  if (!remnants_.contains(&gang) || std::ranges::any_of(gang.members, is_going)) return;
  release_claim(remnants_.extract(&gang).mapped(), now);
}

void Scheduler::release_claim(const std::string& lead, Time now) {
  Pod* pod = find(lead);
  if (pod == nullptr || std::ranges::count(std::views::values(remnants_), lead) > 0) return;
  if (pod->gang != nullptr && pod->gang->preemption && pod->gang->preemption->lead == lead) return;
  pod->writer.record(std::nullopt);
  attend(*pod, now);
}

void Scheduler::evict_regardless(Pod& pod, Time now) {
  pod.evicted = true;
  accounting_.enter(pod);
  pod.writer.evict(Resolve::insists);
  attend(pod, now);
}

void Scheduler::spare(Pod& victim, Time now) {
  victim.evicted = false;
  victim.eviction = {};
  victim.writer.spare();
  budgets_.settle(victim.spec.ref, now);
  accounting_.enter(victim);
  mark_changed(victim.gang);
  for (const auto& [arrival, gang] : preempting_) mark_changed(gang);
  attend(victim, now);  // Its runtime limit holds again.
}

// From the reply, or from the watch if that is quicker.
void Scheduler::confirm_eviction(Pod& victim, Time now) {
  Pod::Eviction& eviction = victim.eviction;
  if (std::exchange(eviction.is_done, true)) return;
  eviction.at = now;
  budgets_.settle(victim.spec.ref, now + kStatusLag);
  if (!eviction.reason.empty()) {
    notify(victim, eviction.reason, eviction.text, Event::Tells::of_its_eviction);
  }
  const auto gang = gangs_.find(eviction.for_gang);
  if (gang == gangs_.end() || !gang->second.preemption) return;
  gang->second.preemption->has_evicted = true;
  mark_changed(&gang->second);
}

void Scheduler::note_refused_eviction(Pod& victim, const std::string& error, Time now) {
  // One that is insisted on is tried again within a minute.
  const bool insists = victim.writer.is_evicting();
  const bool is_news =
      std::exchange(victim.refused_until, now + (insists ? 2min : kStatusLag)) < now;
  if (insists) {
    if (is_news) {
      notify(victim, "EvictionRefused", "Its eviction was refused, and is tried again: " + error);
    }
    if (is_news && reservation_) reservation_->is_stale = true;
    return;
  }
  const auto entry = gangs_.find(victim.eviction.for_gang);
  spare(victim, now);
  if (entry == gangs_.end() || !entry->second.preemption) return;
  Gang& gang = entry->second;
  const bool by_a_budget = error.find("isruption") != std::string::npos;
  const bool is_of_its_namespace =
      !gang.members.empty() && gang.members.front()->spec.ref.ns == victim.spec.ref.ns;
  gang.preemption_blocker = {
      by_a_budget ? Reason::disruption_budget : Reason::no_room,
      is_of_its_namespace
          ? fmt::format("The eviction of {} was refused: {}", victim.spec.ref.path(), error)
          : "The eviction of a pod of another namespace was refused."};
  spare_victims(*gang.preemption, now, /*even_remnants=*/true);
  abandon_preemption(gang, now);
}

// A warning first, so that the job can save its work.
Time Scheduler::enforce_runtime(Pod& pod, Time now) {
  const Terms& terms = pod.spec.terms;
  if (!terms.runtime || !cluster_.settings().evictions || pod.evicted) return kNever;
  const Time end = terms.bound_at + *terms.runtime;
  const Time warn_at =
      end - std::min(*terms.runtime / 2, std::clamp<Duration>(*terms.runtime / 10, 1min, 1h));
  if (now < warn_at) return warn_at;
  const std::string limit = format_duration(*terms.runtime);
  if (now < end) {
    if (!pod.spec.terminating && !std::exchange(pod.is_warned, true)) {
      notify(pod, "RuntimeEnding",
             fmt::format("It will be evicted at {}, when its runtime limit of {} is up.",
                         format_seconds(end), limit));
    }
    return end;
  }
  pod.evicted = true;
  accounting_.enter(pod);
  mark_changed(pod.gang);
  if (pod.spec.terminating) return kNever;
  pod.eviction = {.reason = "RuntimeExceeded",
                  .text = fmt::format("Evicted, because its runtime limit of {} is up.", limit)};
  pod.writer.evict(Resolve::insists);
  return kNever;
}

}  // namespace weft
