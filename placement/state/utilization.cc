#include "placement/state/utilization.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace weft {
namespace {

constexpr Duration kReportLasts = 2 * UtilizationReport::kLongestGap + 5min;
// An agent answers within two seconds. Until it is given up, it holds up any preemption of its
// pods.
constexpr Duration kAnswerWait = 15s;

// A total that has fallen was counted anew from zero.
template <class Total>
Total rise_of(Total now, Total before) {
  return now >= before ? now - before : now;
}

}  // namespace

bool Utilization::Source::is_believed(Time now) const {
  return !is_silent && now < report->as_of + skew + kReportLasts;
}

void Utilization::observe(const std::string& node, Boxed<UtilizationReport> report) {
  if (report == report_of(node)) return;
  if (is_started_) {
    pending_[node] = std::move(report);
  } else if (report) {
    sources_[node].report = std::move(report);
  } else {
    sources_.erase(node);
  }
}

void Utilization::start(Time now) {
  is_started_ = true;
  for (auto& [node, source] : sources_) {
    source.skew = std::min<Duration>(now - source.report->as_of, 0s);
    with_idle_pods_.insert(node);
    for (const auto& [uid, measured] : source.report->pods) {
      if (Pod* pod = state_.find_pod(uid)) pod->in_ledger = measured.totals;
    }
  }
}

bool Utilization::is_measured(const std::string& node, Time now) const {
  const auto source = sources_.find(node);
  return source != sources_.end() && source->second.is_believed(now);
}

Boxed<UtilizationReport> Utilization::report_of(const std::string& node) const {
  if (const auto pending = pending_.find(node); pending != pending_.end()) return pending->second;
  const auto source = sources_.find(node);
  return source == sources_.end() ? std::nullopt : source->second.report;
}

bool Utilization::apply(Time now) {
  if (pending_.empty()) return false;
  std::vector<Pod*> idle;
  for (auto& [node, report] : std::exchange(pending_, {})) {
    take(node, std::move(report), now);
    with_idle_pods_.insert(node);
    mark_pods_on(node, idle, now);
  }
  return true;
}

void Utilization::take(const std::string& node, Boxed<UtilizationReport> report, Time now) {
  if (!report) {
    sources_.erase(node);
    return;
  }
  Source& source = sources_[node];
  record_in_ledger(*report);
  const Duration age = now - report->as_of;
  source.skew = abs(age) > kClockTolerance ? age : 0s;
  source.report = std::move(report);
  if (source.report->answers == source.requested_at) source.confirmed_at = source.requested_at;
  if (std::exchange(source.is_silent, false)) source.requested_at = source.confirmed_at;
}

void Utilization::record_in_ledger(const UtilizationReport& report) {
  for (const auto& [uid, measured] : report.pods) {
    if (Pod* pod = state_.find_pod(uid); pod != nullptr && pod->entry.meter) {
      record_rise(*pod->entry.meter, measured.totals, pod->in_ledger);
    } else if (const auto ended = ended_.find(uid); ended != ended_.end()) {
      record_rise(ended->second.meter, measured.totals, ended->second.in_ledger);
      if (ended->second.at + kClockTolerance < report.as_of) ended_.erase(ended);
    }
  }
}

void Utilization::record_rise(const Meter& meter, const MeasuredTotals& totals,
                              MeasuredTotals& in_ledger) {
  const MeasuredTotals before = std::exchange(in_ledger, totals);
  state_.accounting().record_measured(meter, rise_of(totals.idle_time, before.idle_time),
                                      rise_of(totals.joules, before.joules));
}

void Utilization::note_end(const Pod& pod, Time now) {
  if (!pod.entry.meter || !state_.cluster()[*pod.entry.node].topology.mode) return;
  ended_[pod.uid()] = {*pod.entry.meter, pod.in_ledger, now};
  if (now < sweeps_ended_at_) return;
  sweeps_ended_at_ = now + 1min;
  std::erase_if(ended_, [&](const auto& each) { return each.second.at + kReportLasts < now; });
}

std::vector<Pod*> Utilization::mark_idle_pods(Time now) {
  std::vector<Pod*> idle;
  const auto shows_idle_pods = [&](const Source& source) {
    return source.is_believed(now) && std::ranges::any_of(source.report->pods, [](auto& each) {
             return each.second.is_idle();
           });
  };
  for (const std::string& node : with_idle_pods_) mark_pods_on(node, idle, now);
  std::erase_if(with_idle_pods_, [&](const std::string& node) {
    const auto source = sources_.find(node);
    return source == sources_.end() || !shows_idle_pods(source->second);
  });
  return idle;
}

// A pod holds its GPUs while its images are pulled, and is not idle before its containers run.
void Utilization::mark_pods_on(const std::string& node, std::vector<Pod*>& idle, Time now) {
  const std::optional<NodeId> id = state_.cluster().find(node);
  if (!id) return;
  const auto entry = sources_.find(node);
  Source* source = entry == sources_.end() ? nullptr : &entry->second;
  if (source != nullptr) note_silence(state_.cluster()[*id], *source, now);
  const bool is_believed = source != nullptr && source->is_believed(now);
  for (Pod* pod : state_.accounting().pods_on_node(*id)) {
    pod->idle.since = kNever;
    if (!is_believed || pod->phase != Phase::bound || pod->spec.terminating ||
        pod->spec.is_starting || !pod->entry.has_gpus) {
      continue;
    }
    const auto measured = source->report->pods.find(pod->uid());
    if (measured == source->report->pods.end() || !measured->second.is_idle()) continue;
    // None of its containers runs while it is in a crash loop, which wastes its GPUs too.
    const Time started = pod->spec.running_since == kNever ? Time() : pod->spec.running_since;
    pod->idle.since = std::max(measured->second.idle_since + source->skew, started);
    idle.push_back(pod);
  }
}

void Utilization::note_silence(const Node& node, Source& source, Time now) {
  if (!source.is_awaited() || now < source.requested_at + kAnswerWait) return;
  if (std::exchange(source.is_silent, true)) return;
  outbox_.add(Event{.about = Event::About::node,
                    .name = node.spec.name,
                    .uid = node.spec.uid,
                    .reason = "IdleUnconfirmed",
                    .text = "weft's agent has not confirmed that GPUs on this node are still idle, "
                            "so none of its pods counts as idle. See that the agent runs, and that "
                            "it may watch its node."});
}

const std::string& Utilization::node_of(const Pod& pod) const {
  return state_.cluster()[pod.allocation->node].spec.name;
}

bool Utilization::is_confirmed(std::span<Pod* const> pods, Time not_before, Time now) const {
  return skips_confirmations_ || std::ranges::all_of(pods, [&](const Pod* pod) {
           const auto source = sources_.find(node_of(*pod));
           return !pod->entry.has_gpus ||
                  (source != sources_.end() &&
                   source->second.confirmed_at >= std::max(not_before, now - kConfirmationLasts));
         });
}

int Utilization::request_confirmation(std::span<Pod* const> pods, Time not_before, Time now) {
  int requests = 0;
  for (Pod* const& pod : pods) {
    const auto source = sources_.find(node_of(*pod));
    if (source == sources_.end() || is_confirmed({&pod, 1}, not_before, now)) continue;
    if (source->second.is_awaited()) continue;
    source->second.requested_at = now;
    outbox_.add(UtilizationRequest{source->first, now});
    ++requests;
  }
  return requests;
}

bool Utilization::confirm_victims(std::span<Pod* const> victims, Time now) {
  bool are_all_confirmed = true;
  std::unordered_set<const Gang*> seen;
  for (Pod* victim : victims) {
    if (!victim->idle.is_first_victim() || victim->spec.terminating) continue;
    if (victim->gang != nullptr && !seen.insert(victim->gang).second) continue;
    if (is_confirmed_idle(*victim, now)) continue;
    request_confirmation(list_job_of(*victim), victim->idle.due_at, now);
    are_all_confirmed = false;
  }
  return are_all_confirmed;
}

bool Utilization::must_be_spared(Pod& victim, Time now) const {
  return victim.eviction.cause->is_idle && !victim.eviction.follows_gang && !victim.is_evicted() &&
         !(victim.idle.is_first_victim() && is_confirmed_idle(victim, now));
}

// The report that confirms may also show work since the warning, which IdleJobs has yet to see.
bool Utilization::is_confirmed_idle(Pod& first_victim, Time now) const {
  const std::vector<Pod*> job = list_job_of(first_victim);
  return find_idle_since(job) <= first_victim.idle.warned_at &&
         is_confirmed(job, first_victim.idle.due_at, now);
}

std::vector<Pod*> list_job_of(Pod& pod) {
  if (pod.gang == nullptr) return {&pod};
  std::vector<Pod*> job;
  std::ranges::copy_if(pod.gang->members, std::back_inserter(job),
                       [](const Pod* each) { return each->allocation && !each->spec.terminating; });
  return job;
}

Time find_idle_since(std::span<const Pod* const> job) {
  std::optional<Time> since;
  for (const Pod* pod : job) {
    if (pod->entry.has_gpus) since = std::max(since.value_or(Time()), pod->idle.since);
  }
  return since.value_or(kNever);
}

}  // namespace weft
