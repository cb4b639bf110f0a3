#include "placement/actions/idle_jobs.h"

#include <fmt/core.h>

#include <algorithm>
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
constexpr Duration kReplacementWait = 10min;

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
  if (first.idle.warned_at < since || (evicts && !first.idle.is_warned_of_eviction)) {
    if (now < due - notice) return due - notice;
    if (!confirm(job, due - notice, now)) return now + kActionPeriod;
    warn(job, queue, evicts ? std::optional(now + notice) : std::nullopt, now);
  }
  if (!evicts) return kNever;
  due = std::max(due, first.idle.warned_at + notice);
  if (now < due) return due;
  make_first_victim(job, due);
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
    text += fmt::format(" Unless it uses them, it will be evicted at {}.",
                        format_seconds(*evictable_at));
  } else {
    text += fmt::format(" Unless it uses them, any waiting job may evict it from {}.",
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

// A preemption that has chosen the pod is abandoned at its next review.
void IdleJobs::spare(Pod& pod, Time now) {
  pod.idle.due_at = kNever;
  state_.accounting().update(pod);
  if (!is_still_to_evict(&pod) || pod.eviction.cause->reason != kEvictedAsIdle) return;
  if (Gang* preemptor = state_.find_gang(pod.eviction.cause->for_gang)) {
    queue_.mark_changed(preemptor);
  } else if (pod.gang == nullptr || std::ranges::none_of(pod.gang->members, &Pod::is_evicted)) {
    Pod* const victim = &pod;
    evictor_.cancel_all({&victim, 1}, now);
  }
}

Time IdleJobs::evict(Job job, Time due, Time now) {
  if (!std::ranges::all_of(job, &Pod::runs)) return kNever;
  Time at = due + kOfferTime;
  for (const Pod* pod : job) at = std::max(at, protected_until(*pod, state_.accounting().tree()));
  if (now < at) return at;
  if (!do_budgets_allow(job, state_.pdbs(), now)) return now + kIdleReview;
  if (!confirm(job, due, now)) return now + kActionPeriod;

  if (Gang* gang = job.front()->gang) reservations_.release(*gang, Reservation::Kind::member);
  const EvictionCause cause = describe_idle_eviction(*job.front(), "", state_.accounting().tree());
  for (Pod* pod : job) evictor_.evict(*pod, cause, Evictor::Persistence::none, now);
  // Once a gang's eviction has begun, it goes on to the end.
  const auto persistence =
      job.size() > 1 ? Evictor::Persistence::insists : Evictor::Persistence::until_refused;
  for (Pod* pod : job) evictor_.send(*pod, persistence, now);
  return kNever;
}

void IdleJobs::note_eviction(const Pod& victim, Time now) {
  const OwnerRef& owner = victim.membership().owner->ref;
  if (!owner || victim.eviction.cause->reason != kEvictedAsIdle) return;
  std::erase_if(replacements_, [&](const auto& each) { return each.second.until <= now; });
  Replacements& replacements = replacements_[owner.uid];
  ++replacements.expected;
  replacements.until = now + victim.spec.grace + kReplacementWait;
}

void IdleJobs::restrain_if_replacement(Pod& pod, PodSpec& spec, Time now) {
  const auto awaited = replacements_.find(spec.membership.owner->ref.uid);
  if (!pod.idle.is_replacement && awaited != replacements_.end() && now < awaited->second.until) {
    if (--awaited->second.expected == 0) replacements_.erase(awaited);
    pod.idle.is_replacement = true;
    outbox_.notify(spec.ref, "ReplacesIdlePod",
                   "This pod replaces one that was evicted as idle, so it waits for free GPUs and "
                   "evicts no other pod. Delete it to get one that may.");
  }
  if (pod.idle.is_replacement) spec.may_preempt = false;
}

}  // namespace weft
