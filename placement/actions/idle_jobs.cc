#include "placement/actions/idle_jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/duration.h"
#include "placement/actions/candidates.h"
#include "placement/actions/eviction_causes.h"
#include "placement/actions/gang_restart.h"
#include "placement/actions/runtime_limit.h"

namespace weft {
namespace {

// Under `evict`, waiting gangs have this long to choose the job as their victim, which reserves its
// GPUs for them.
constexpr Duration kOfferTime = 5s;
// A new setting can make thousands of jobs due at once, and each request costs two writes.
constexpr Duration kTimePerRequest = 500ms;
// A report expires, and a pod's containers start, without causing a round.
constexpr Duration kIdleReview = 30s;

}  // namespace

Time IdleJobs::tick(Time now) {
  const std::vector<Pod*> idle = utilization_.mark_idle_pods(now);
  const std::set<std::string> before = std::exchange(first_victims_, {});
  Time next = utilization_.has_idle_reports() ? now + kIdleReview : kNever;
  std::unordered_set<const Gang*> seen;
  for (Pod* pod : idle) {
    if (!pod->spec.ours || (pod->gang != nullptr && !seen.insert(pod->gang).second)) continue;
    next = std::min(next, review(list_job_of(*pod), now));
  }
  for (const std::string& uid : before) {
    Pod* pod = first_victims_.contains(uid) ? nullptr : state_.find_pod(uid);
    if (pod != nullptr) spare(*pod, now);
  }
  return next;
}

// Returns when to review the job again.
Time IdleJobs::review(Job job, Time now) {
  const Pod& first = *job.front();
  const Time since = find_idle_since(job);
  const QueueSpec& queue = state_.accounting().tree()[first.entry.charge.scope.queue].spec;
  const auto is_bound = [](const Pod* pod) { return pod->phase == Phase::bound; };
  if (since == kNever || !queue.idle || !std::ranges::all_of(job, is_bound)) return kNever;

  const auto is_preemptible = [](const Pod* pod) { return pod->spec.terms.preemptible; };
  const bool evicts = queue.idle->action != IdlePolicy::Action::warn &&
                      state_.settings().evictions && std::ranges::all_of(job, is_preemptible);
  const Duration notice =
      evicts && !utilization_.skips_confirmations() ? notice_for(queue.idle->after) : 0s;
  Time due = since + queue.idle->after;
  const auto lacks_warning = [&](const Pod* pod) {
    return pod->idle.warned_at < since || (evicts && !pod->idle.is_warned_of_eviction);
  };
  if (std::ranges::any_of(job, lacks_warning)) {
    if (now < due - notice) return due - notice;
    if (!confirm(job, due - notice, now)) return now + kActionPeriod;
    const Time evictable_at = std::max(now + notice, find_end_of_protection(job));
    warn(job, queue, evicts ? std::optional(evictable_at) : std::nullopt, now);
  }
  if (!evicts) return kNever;
  due = std::max(due, first.idle.warned_at + notice);
  if (now < due) return due;
  make_first_victim(job, due);
  if (std::ranges::any_of(job, &Pod::is_victim)) return follow_eviction(job, now);
  return queue.idle->action == IdlePolicy::Action::evict ? evict(job, due, now) : kNever;
}

void IdleJobs::warn(Job job, const QueueSpec& queue, std::optional<Time> evictable_at, Time now) {
  std::string text = fmt::format(
      "{} been idle since {}. Queue {} allows {}.",
      job.size() > 1 ? "All GPUs of this pod's gang have" : "This pod's GPUs have",
      format_seconds(find_idle_since(job)), queue.name, format_duration(queue.idle->after));
  if (!evictable_at) {
    text += " weft does not evict it for that. Delete it if it is no longer needed.";
  } else if (queue.idle->action == IdlePolicy::Action::evict) {
    text += fmt::format(" Unless it uses them, it will be evicted soon after {}.",
                        format_seconds(*evictable_at));
  } else {
    text += fmt::format(" Unless it uses them, a waiting job may evict it from {}.",
                        format_seconds(*evictable_at));
  }
  for (Pod* pod : job) {
    pod->idle.warned_at = now;
    pod->idle.is_warned_of_eviction = evictable_at.has_value();
    outbox_.notify(pod->spec.ref, "GpusIdle", text);
  }
}

bool IdleJobs::confirm(Job job, Time not_before, Time now) {
  if (utilization_.is_confirmed(job, not_before, now)) return true;
  if (now < may_request_at_) return false;
  may_request_at_ = std::max(may_request_at_, now - kActionPeriod) +
                    utilization_.request_confirmation(job, not_before, now) * kTimePerRequest;
  return false;
}

void IdleJobs::make_first_victim(Job job, Time due) {
  for (Pod* pod : job) {
    first_victims_.insert(pod->uid());
    if (pod->idle.is_first_victim()) continue;
    pod->idle.due_at = due;
    state_.accounting().update(*pod);
    state_.cluster().note_gain();  // A waiting gang may now fit by evicting it.
  }
}

void IdleJobs::spare(Pod& pod, Time now) {
  pod.idle.due_at = kNever;
  state_.accounting().update(pod);
  if (utilization_.must_be_spared(pod, now)) withdraw_eviction(pod, now);
}

// A preemption that has chosen the pod is abandoned at its next review.
void IdleJobs::withdraw_eviction(Pod& victim, Time now) {
  if (Gang* preemptor = state_.find_gang(victim.eviction.cause->for_gang)) {
    queue_.mark_changed(preemptor);
  } else {
    evictor_.cancel_all(std::array{&victim}, now);
  }
}

Time IdleJobs::find_end_of_protection(Job job) const {
  Time end;
  for (const Pod* pod : job) end = std::max(end, protected_until(*pod, state_.accounting().tree()));
  return end;
}

// Only one member is evicted at first, so that a refusal leaves the gang whole.
Time IdleJobs::evict(Job job, Time due, Time now) {
  const Time at = std::max(due + kOfferTime, find_end_of_protection(job));
  if (now < at) return at;
  if (!do_budgets_allow(job, state_.pdbs(), now)) return now + kIdleReview;
  if (!confirm(job, due, now)) return now + kActionPeriod;

  const EvictionCause cause = describe_idle_eviction(*job.front(), "", state_.accounting().tree());
  for (Pod* pod : job) evictor_.evict(*pod, cause, Evictor::Persistence::none, now);
  evictor_.send(*job.front(), Evictor::Persistence::until_refused, now);
  return now + kActionPeriod;
}

// An eviction that is refused, or that outlasts its confirmation, is withdrawn and begun anew.
Time IdleJobs::follow_eviction(Job job, Time now) {
  const auto is_idle_victim = [](const Pod* pod) { return pod->eviction.cause->is_idle; };
  const auto first = std::ranges::find_if(job, is_idle_victim);
  if (first == job.end()) return now + kIdleReview;
  const bool was_refused = (*first)->eviction.cause->for_gang.empty() &&
                           !(*first)->eviction.follows_gang &&
                           !std::ranges::all_of(job, &Pod::is_victim);
  if (was_refused || utilization_.must_be_spared(**first, now)) {
    for (Pod* pod : job | std::views::filter(is_idle_victim)) withdraw_eviction(*pod, now);
  }
  return now + kActionPeriod;
}

// The rest of the victim's gang follows it without a new confirmation. A preemption sends those
// evictions itself.
void IdleJobs::note_eviction(const Pod& victim, Time now) {
  if (!victim.eviction.ends_gang || victim.eviction.follows_gang) return;
  const bool is_for_no_one = victim.eviction.cause->for_gang.empty();
  if (is_for_no_one) reservations_.release(*victim.gang, Reservation::Kind::member);
  for (Pod* pod : victim.gang->members) {
    if (!is_still_to_evict(pod) || !pod->eviction.cause->is_idle) continue;
    pod->eviction.follows_gang = true;
    if (is_for_no_one) evictor_.send(*pod, Evictor::Persistence::insists, now);
  }
}

}  // namespace weft
