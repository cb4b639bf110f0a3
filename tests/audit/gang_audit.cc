// The part of the auditor that follows gangs and their roles: their minimums and their racks.
#include <algorithm>
#include <utility>

#include "tests/audit/auditor.h"

namespace audit {

void Auditor::follow_gang_binding(const Pod& pod) {
  Job& job = jobs_[pod.job];
  const std::optional<Seconds> role_stopped_at = job.roles.see_binding(pod, now_);
  recount(pod);
  examine_rack(pod);
  job.bound_at = times_[pod.uid].bound_at = now_;
  job.nodes.insert(pod.node);
  // It awaits another member, by the minimum that weft knew.
  if (!pod.start_id.empty() && pod.start_id != pod.uid && job.bindings.empty()) job.short_at = now_;
  // A Binding that names no start was sent to a gang and a role that weft still saw running.
  const std::optional<Seconds> stopped_at = std::max(job.stopped_at, role_stopped_at);
  if (pod.start_id.empty() && stopped_at) {
    excuses_.grant(Excuse::late_replacement, pod.job, pod.node, *stopped_at);
  }
  if (job.grown_at) excuses_.grant(Excuse::late_scaling, pod.job, pod.node, *job.grown_at);
  // A member that is lost just as the last is bound was lost to a whole gang.
  job.bindings.push_back(pod);
  Members bound;
  for (const Pod& each : job.bindings) bound.push_back(&each);
  if (meets_minimums(bound)) job.is_whole = true;
}

// weft may be evicting for the gang, evicting its surplus or binding it, by its earlier minimum.
void Auditor::follow_minimum(const Pod& pod, bool is_new) {
  Job& job = jobs_[pod.job];
  const bool is_first = is_new && job.ever_created == 1;
  job.least_minimum = is_first ? pod.minimum : std::min(job.least_minimum, pod.minimum);
  if (std::exchange(job.minimum, pod.minimum) >= pod.minimum || is_first) return;
  job.grown_at = now_;
  for (const std::string& node : job.nodes) {
    excuses_.grant(Excuse::late_scaling, pod.job, node, now_);
  }
  for (const Preemption& each : preemptions_) {
    if (each.job != pod.job) continue;
    for (const std::string& node : each.nodes) {
      excuses_.grant(Excuse::scaled_preemptor, pod.job, node, now_);
    }
  }
}

void Auditor::recount(const Pod& member) {
  Job& job = jobs_[member.job];
  const Members running = list_running(job);
  job.roles.recount(running, now_);
  follow_move(member.job, running);
  if (running.empty()) {
    if (job.is_whole) job.stopped_at = now_;
    job.is_whole = job.has_run_whole = false;
    job.cut.clear();
    job.nodes.clear();
    return;
  }
  const auto needs_peers = [](const Pod* pod) { return pod->minimum > 1; };
  if (!job.is_whole && std::ranges::any_of(running, needs_peers)) job.short_at = now_;
  if (!meets_minimums(running)) return;
  counts_.whole_gangs += !job.is_whole && member.minimum > 1 ? 1 : 0;
  job.is_whole = job.has_run_whole = true;
  job.cut.clear();
}

// Those that succeeded count toward the minimum, for as long as any other runs.
Members Auditor::list_running(const Job& job) const {
  Members running;
  for (const std::string& uid : job.pods) {
    const Pod& pod = pods_.at(uid);
    if (pod.finished || (pod.uses_gpus() && !pod.terminating)) running.push_back(&pod);
  }
  return std::ranges::all_of(running, &Pod::finished) ? Members() : running;
}

// Whether the pod is part of a start or an eviction that left its gang or its role short.
bool Auditor::is_of_no_use(const Pod& pod) const {
  const Job& job = jobs_.at(pod.job);
  const bool was_just_short = job.short_at && now_ - *job.short_at <= Excuses::kLifetime;
  const bool has_needed_peers = pod.minimum > 1 || was_just_short;
  return (has_needed_peers && (!job.has_run_whole || was_just_short || !job.cut.empty())) ||
         job.roles.was_unusable(pod, now_ - Excuses::kLifetime);
}

void Auditor::examine_rack(const Pod& pod) {
  if (pod.is_foreign() || lost_nodes_.contains(pod.node)) return;
  for (const Pod* peer : list_running(jobs_.at(pod.job))) {
    if (peer->uid == pod.uid || peer->finished || lost_nodes_.contains(peer->node) ||
        !must_share_a_rack(pod, *peer)) {
      continue;
    }
    held_to_a_rack_ += !pod.in_one_rack ? 1 : 0;
    if (nodes_.at(peer->node).rack != nodes_.at(pod.node).rack) {
      find(pod.uid + " is not in the rack of " + peer->uid);
    }
  }
}

void Auditor::examine_gang(const std::string& name, const Job& job) {
  const Members running = list_running(job);
  if (running.empty()) return;
  if (!meets_minimums(running) && (!job.is_whole || !job.cut.empty())) {
    const std::optional<Seconds> at = job.is_whole ? job.evicted_at : job.bound_at;
    examine_shortfall(name, {"", job.is_whole, at.value_or(now_)});
    return;
  }
  for (const RoleHistory::Shortfall& each : job.roles.list_shortfalls()) {
    examine_shortfall(name, each);
  }
}

// A shortfall that names no role is the gang's own.
void Auditor::examine_shortfall(const std::string& name, const RoleHistory::Shortfall& shortfall) {
  const Job& job = jobs_.at(name);
  const Excuses::Breach breach{name, job.nodes, shortfall.at, excuses_.expiry_of(shortfall.at)};
  const std::string what = shortfall.role.empty() ? name : "role " + shortfall.role + " of " + name;
  if (!shortfall.is_by_eviction) {
    if (!may_evict_) return;
    excuse_or_find(excuses_.find({Excuse::unsaved_deletion, Excuse::late_eviction,
                                  Excuse::late_replacement, Excuse::late_scaling},
                                 breach),
                   what + " is left started in part");
    return;
  }
  std::optional<Excuse> excuse =
      excuses_.find({Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record,
                     Excuse::late_eviction, Excuse::interrupted_restart},
                    breach);
  // weft took only members past the minimum, and at about that time the gang lost another or grew.
  const auto is_named = [this](const std::string& uid) {
    return victim_of_.contains(uid) || restarted_.contains(uid);
  };
  if (!excuse && std::ranges::none_of(list_running(job), is_named, &Pod::uid)) {
    excuse = excuses_.find({Excuse::lost_peer, Excuse::late_scaling}, breach);
  }
  excuse_or_find(excuse, what + " is left evicted in part");
}

int Auditor::count_role_starts() const {
  int starts = 0;
  for (const auto& [name, job] : jobs_) starts += job.roles.count_starts();
  return starts;
}

}  // namespace audit
