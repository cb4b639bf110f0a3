#include "tests/audit/auditor.h"

#include <algorithm>
#include <utility>

namespace audit {
namespace {

// With a clock this far ahead, a new leader may take a terminating pod for one that is stuck.
constexpr Seconds kHarmfulSkew{60};
constexpr Seconds kRounding{1e-6};

}  // namespace

void Auditor::see_node(const std::string& name, const Node& node) {
  const Node before = std::exchange(history_.nodes[name], node);
  if ((node.is_cordoned && !before.is_cordoned) ||
      node.failed_cards.size() > before.failed_cards.size()) {
    preemptions().note_setback(Excuse::lost_node, name, history_.now);
  }
}

void Auditor::see_node_gone(const std::string& name) {
  history_.lost_nodes.insert(name);
  preemptions().note_setback(Excuse::lost_node, name, history_.now);
}

void Auditor::see(const Pod& pod) {
  const auto [entry, fresh] = history_.pods.try_emplace(pod.uid);
  const Pod before = std::exchange(entry->second, pod);
  if (fresh && pod.is_foreign()) {
    preemptions().note_setback(Excuse::taken_node, pod.node, history_.now);
  }
  Job& job = history_.jobs[pod.job];
  job.pods.insert(pod.uid);
  job.ever_created += fresh ? 1 : 0;
  if (fresh) history_.times[pod.uid] = {.seen_at = history_.now};
  if (fresh || pod.minimum != before.minimum) gangs().follow_minimum(pod, fresh);
  const bool is_newly_bound = before.node.empty() && !pod.node.empty();
  if (is_newly_bound && !pod.is_foreign()) examine_binding(pod);
  if (is_newly_bound) preemptions().note_spread_change(pod, /*has_ended=*/false);
  if (pod.terminating && !before.terminating) note_loss(pod);
  if (before.uses_gpus() && !before.terminating && (pod.terminating || pod.finished)) {
    preemptions().note_spread_change(pod, /*has_ended=*/true);
  }
  preemptions().follow_record(before, pod);
  if (is_newly_bound) {
    gangs().follow_gang_binding(pod);
  } else {
    gangs().recount(pod);
  }
}

void Auditor::see_gone(const std::string& uid) {
  auto entry = history_.pods.extract(uid);
  if (!entry) return;
  const Pod& pod = history_.gone.insert(std::move(entry)).position->second;
  Job& job = history_.jobs[pod.job];
  job.pods.erase(uid);
  history_.times[uid].gone_at = history_.now;
  if (pod.node.empty()) job.lost_member_at = history_.now;
  if (!pod.terminating) note_loss(pod);
  if (pod.uses_gpus() && !pod.terminating) {
    preemptions().note_spread_change(pod, /*has_ended=*/true);
  }
  preemptions().see_gone(pod);
  gangs().recount(pod);
}

void Auditor::note_loss(const Pod& pod) {
  if (pod.uses_gpus() && pod.minimum > 1 && !history_.evicted.contains(pod.uid)) {
    history_.excuses.grant(Excuse::lost_peer, pod.job, pod.node, history_.now);
  }
}

void Auditor::see_eviction(const std::string& uid, bool knows_the_cause) {
  if (!history_.pods.contains(uid)) return;
  const Pod& pod = history_.pods.at(uid);
  Job& job = history_.jobs[pod.job];
  if (!pod.terminating || !history_.evicted.contains(uid)) {
    job.evicted_at = history_.now;
    // weft is evicting from the gang again, so earlier faults do not explain why it would stop.
    history_.excuses.revoke(
        {Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record}, pod.job);
  }
  if (!history_.evicted.insert(uid).second) return;
  if (!history_.may_evict) history_.find(uid + " was evicted, though evictions are off");
  job.bindings.clear();
  const bool is_out_of_time =
      pod.deadline && history_.now + history_.clocks.skew() + kRounding >= *pod.deadline;
  if (is_out_of_time) return;
  if (history_.victim_of.contains(uid)) {
    preemptions().see_victim_evicted(pod);
  } else if (knows_the_cause) {
    ++history_.counts.undone;
    const bool is_idle = history_.evicts_idle_for_no_one && history_.was_idle(uid, history_.now);
    if (!is_idle && !history_.restarted.contains(uid) && !gangs().is_of_no_use(pod)) {
      history_.find(uid + " was evicted for no one");
    }
  }
  job.cut.insert(uid);
  job.roles.see_eviction(pod, history_.now);
}

void Auditor::see_refused_eviction(const std::string& uid) {
  const Pod* pod = history_.recall(uid);
  if (pod == nullptr) return;
  history_.excuses.grant(Excuse::refused_member, pod->job, pod->node, history_.now);
  preemptions().see_refused_eviction(*pod);
}

void Auditor::see_unanswered_eviction(const std::string& uid) {
  const Pod* pod = history_.recall(uid);
  if (pod != nullptr) {
    history_.excuses.grant(Excuse::unanswered_eviction, pod->job, pod->node, history_.now);
  }
}

// An eviction that has not landed by now removes nothing.
void Auditor::see_deletion(const std::string& uid) {
  if (!history_.pods.contains(uid) || history_.pods.at(uid).terminating) return;
  Job& job = history_.jobs[history_.pods.at(uid).job];
  job.cut.erase(uid);
  job.roles.see_deletion(uid);
}

void Auditor::see_restart(const Restart& restart) {
  history_.clocks.see_restart(history_.now, restart.clock_skew);
  restarts().see_crash();
  for (const std::string& uid : restart.evictions_in_flight) {
    if (const Pod* pod = history_.recall(uid)) {
      history_.excuses.grant(Excuse::late_eviction, pod->job, pod->node, history_.now);
    }
  }
  for (const auto& [uid, pod] : history_.pods) {
    // The record was the only record of which gang weft was evicting.
    if (const Job& job = history_.jobs.at(pod.job);
        !job.cut.empty() && history_.gone.contains(job.evicted_for)) {
      history_.excuses.grant(Excuse::lost_record, pod.job, pod.node, history_.now);
    }
    for (const Preemption& each : history_.preemptions) {
      if (history_.clocks.skew() > kHarmfulSkew && pod.terminating &&
          each.nodes.contains(pod.node)) {
        history_.excuses.grant(Excuse::skewed_clock, each.job, pod.node, history_.now);
      }
    }
  }
  for (const auto& [uid, lost] : history_.gone) {
    if (!lost.node.empty() || history_.times.at(uid).gone_at < restart.saved_until) continue;
    for (const std::string& member : history_.jobs.at(lost.job).pods) {
      // The Binding of a nominated member may still land.
      const Pod& pod = history_.pods.at(member);
      const std::string& node = pod.start_id == uid ? pod.node : pod.nominated_node;
      if (pod.start_id == uid || (pod.node.empty() && !node.empty())) {
        history_.excuses.grant(Excuse::unsaved_deletion, pod.job, node, history_.now);
      }
    }
  }
}

void Auditor::expect_settled() {
  preemptions().examine_preemptions();
  for (const auto& [name, job] : history_.jobs) gangs().examine_gang(name, job);
  restarts().examine_restarts();
  for (const auto& [uid, pod] : history_.pods) {
    if (pod.record && !pod.finished) history_.find(uid + " is left with a stored preemption");
  }
}

bool Auditor::is_settled() const {
  Auditor copy = *this;
  copy.expect_settled();
  return copy.findings().size() == history_.findings.size();
}

void Auditor::examine_binding(const Pod& pod) {
  ++history_.counts.bindings;
  examine_cards(pod);
  Usage usage(history_.queues);
  for (const auto& [uid, other] : history_.pods) {
    if (history_.is_charged(other)) usage.add(other, history_.nodes.at(other.node).model);
  }
  if (history_.is_charged(pod) &&
      usage.is_past_limit(pod.queue, history_.nodes.at(pod.node).model)) {
    history_.find(pod.uid + " takes its queue past its limit");
  }
  if (history_.jobs[pod.job].ever_created < history_.jobs[pod.job].least_minimum) {
    history_.find(pod.uid + " was bound before its gang existed");
  }
  for (Preemption& each : history_.preemptions) {
    if (each.job == pod.job) each.evicted_at.reset();
  }
}

void Auditor::examine_cards(const Pod& pod) {
  if (std::ssize(pod.cards) != (pod.asks + kCard - 1) / kCard) {
    history_.find(pod.uid + " was not given as many cards as it asked");
  }
  if (history_.lost_nodes.contains(pod.node)) return;  // It vanished before weft could know.
  for (const int card : pod.cards) {
    int given = 0;
    for (const auto& [uid, other] : history_.pods) {
      if (other.node != pod.node || other.finished) continue;
      given +=
          static_cast<int>(std::ranges::count(other.cards, card)) * std::min(other.asks, kCard);
    }
    if (given > kCard || card >= history_.nodes.at(pod.node).cards) {
      history_.find(pod.uid + " overfills card " + std::to_string(card) + " of " + pod.node);
    }
  }
}

Auditor::Standing Auditor::standing_of(const std::string& job) const {
  if (!history_.jobs.contains(job)) return {};
  const Job& known = history_.jobs.at(job);
  return {static_cast<int>(known.pods.size()),
          static_cast<int>(history_.list_running(known).size()),
          PreemptionAudit::is_owed(history_, job)};
}

}  // namespace audit
