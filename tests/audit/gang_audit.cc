#include "tests/audit/gang_audit.h"

#include <algorithm>
#include <utility>

#include "tests/audit/restart_audit.h"

namespace audit {

void GangAudit::follow_gang_binding(const Pod& pod) {
  Job& job = history_.jobs[pod.job];
  const std::optional<Seconds> role_stopped_at = job.roles.see_binding(pod, history_.now);
  recount(pod);
  examine_rack(pod);
  job.bound_at = history_.times[pod.uid].bound_at = history_.now;
  job.nodes.insert(pod.node);
  // It awaits another member, by the minimum that weft knew.
  if (!pod.start_id.empty() && pod.start_id != pod.uid && job.bindings.empty()) {
    job.short_at = history_.now;
  }
  // A Binding that names no start was sent to a gang and a role that weft still saw running.
  const std::optional<Seconds> stopped_at = std::max(job.stopped_at, role_stopped_at);
  if (pod.start_id.empty() && stopped_at) {
    history_.excuses.grant(Excuse::late_replacement, pod.job, pod.node, *stopped_at);
  }
  if (job.grown_at) history_.excuses.grant(Excuse::late_scaling, pod.job, pod.node, *job.grown_at);
  // A member that is lost just as the last is bound was lost to a whole gang.
  job.bindings.push_back(pod);
  Members bound;
  for (const Pod& each : job.bindings) bound.push_back(&each);
  if (meets_minimums(bound)) job.is_whole = true;
}

// weft may be evicting for the gang, evicting its surplus or binding it, by its earlier minimum.
void GangAudit::follow_minimum(const Pod& pod, bool is_new) {
  Job& job = history_.jobs[pod.job];
  const bool is_first = is_new && job.ever_created == 1;
  job.least_minimum = is_first ? pod.minimum : std::min(job.least_minimum, pod.minimum);
  if (std::exchange(job.minimum, pod.minimum) >= pod.minimum || is_first) return;
  job.grown_at = history_.now;
  for (const std::string& node : job.nodes) {
    history_.excuses.grant(Excuse::late_scaling, pod.job, node, history_.now);
  }
  for (const History::Preemption& each : history_.preemptions) {
    if (each.job != pod.job) continue;
    for (const std::string& node : each.nodes) {
      history_.excuses.grant(Excuse::scaled_preemptor, pod.job, node, history_.now);
    }
  }
}

void GangAudit::recount(const Pod& member) {
  Job& job = history_.jobs[member.job];
  const Members running = history_.list_running(job);
  job.roles.recount(running, history_.now);
  RestartAudit(history_).follow_move(member.job, running);
  if (running.empty()) {
    if (job.is_whole) job.stopped_at = history_.now;
    job.is_whole = job.has_run_whole = false;
    job.cut.clear();
    job.nodes.clear();
    return;
  }
  const auto needs_peers = [](const Pod* pod) { return pod->minimum > 1; };
  if (!job.is_whole && std::ranges::any_of(running, needs_peers)) job.short_at = history_.now;
  if (!meets_minimums(running)) return;
  history_.counts.whole_gangs += !job.is_whole && member.minimum > 1 ? 1 : 0;
  job.is_whole = job.has_run_whole = true;
  job.cut.clear();
}

// Whether the pod is part of a start or an eviction that left its gang or its role short.
bool GangAudit::is_of_no_use(const Pod& pod) const {
  const Job& job = history_.jobs.at(pod.job);
  const bool was_just_short = job.short_at && history_.now - *job.short_at <= Excuses::kLifetime;
  const bool has_needed_peers = pod.minimum > 1 || was_just_short;
  return (has_needed_peers && (!job.has_run_whole || was_just_short || !job.cut.empty())) ||
         job.roles.was_unusable(pod, history_.now - Excuses::kLifetime);
}

void GangAudit::examine_rack(const Pod& pod) {
  if (pod.is_foreign() || history_.lost_nodes.contains(pod.node)) return;
  for (const Pod* peer : history_.list_running(history_.jobs.at(pod.job))) {
    if (peer->uid == pod.uid || peer->finished || history_.lost_nodes.contains(peer->node) ||
        !must_share_a_rack(pod, *peer)) {
      continue;
    }
    history_.held_to_a_rack += !pod.in_one_rack ? 1 : 0;
    if (history_.nodes.at(peer->node).rack != history_.nodes.at(pod.node).rack) {
      history_.find(pod.uid + " is not in the rack of " + peer->uid);
    }
  }
}

void GangAudit::examine_gang(const std::string& name, const Job& job) {
  const Members running = history_.list_running(job);
  if (running.empty()) return;
  if (!meets_minimums(running) && (!job.is_whole || !job.cut.empty())) {
    const std::optional<Seconds> at = job.is_whole ? job.evicted_at : job.bound_at;
    examine_shortfall(name, {"", job.is_whole, at.value_or(history_.now)});
    return;
  }
  for (const RoleHistory::Shortfall& each : job.roles.list_shortfalls()) {
    examine_shortfall(name, each);
  }
}

// A shortfall that names no role is the gang's own.
void GangAudit::examine_shortfall(const std::string& name,
                                  const RoleHistory::Shortfall& shortfall) {
  const Job& job = history_.jobs.at(name);
  const Excuses::Breach breach{name, job.nodes, shortfall.at,
                               history_.excuses.expiry_of(shortfall.at)};
  const std::string what = shortfall.role.empty() ? name : "role " + shortfall.role + " of " + name;
  if (!shortfall.is_by_eviction) {
    if (!history_.may_evict) return;
    history_.excuse_or_find(history_.excuses.find({Excuse::unsaved_deletion, Excuse::late_eviction,
                                                   Excuse::late_replacement, Excuse::late_scaling},
                                                  breach),
                            what + " is left started in part");
    return;
  }
  std::optional<Excuse> excuse = history_.excuses.find(
      {Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record,
       Excuse::late_eviction, Excuse::interrupted_restart},
      breach);
  // weft took only members past the minimum, and at about that time the gang lost another or grew.
  const auto is_named = [this](const std::string& uid) {
    return history_.victim_of.contains(uid) || history_.restarted.contains(uid);
  };
  if (!excuse && std::ranges::none_of(history_.list_running(job), is_named, &Pod::uid)) {
    excuse = history_.excuses.find({Excuse::lost_peer, Excuse::late_scaling}, breach);
  }
  history_.excuse_or_find(excuse, what + " is left evicted in part");
}

}  // namespace audit
