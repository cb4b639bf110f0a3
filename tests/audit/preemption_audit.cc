#include "tests/audit/preemption_audit.h"

#include <algorithm>

#include "tests/audit/record_check.h"

namespace audit {
namespace {

constexpr Seconds kPauseAfterRefusal{300};

}  // namespace

void PreemptionAudit::see_gone(const Pod& pod) {
  note_departure(pod);
  for (Preemption& each : history_.preemptions) {
    if (each.job != pod.job) continue;
    if (each.lead == pod.uid && !each.ended_at) each.ended_at = history_.now;
    // Nothing is left that could start.
    if (history_.jobs.at(pod.job).pods.empty()) each.evicted_at.reset();
    if (!pod.node.empty()) continue;
    for (const std::string& node : each.nodes) {
      history_.excuses.grant(Excuse::lost_member, pod.job, node, history_.now);
    }
  }
}

void PreemptionAudit::see_victim_evicted(const Pod& pod) {
  Preemption& preemption = history_.preemptions[history_.victim_of.at(pod.uid)];
  ++history_.counts.victims;
  const bool is_for_another_queue = history_.recall(preemption.lead)->queue != pod.queue;
  history_.counts.reclaimed += is_for_another_queue && !preemption.record.is_move ? 1 : 0;
  history_.jobs[pod.job].evicted_for = preemption.lead;
  const std::set<std::string>& members = history_.jobs[preemption.job].pods;
  const auto waits = [&](const std::string& member) {
    return history_.pods.at(member).node.empty();
  };
  if (!members.empty() && std::ranges::all_of(members, waits)) {
    preemption.evicted_at = history_.now;
  }
}

void PreemptionAudit::see_refused_eviction(const Pod& pod) {
  if (!history_.victim_of.contains(pod.uid)) return;
  Preemption& preemption = history_.preemptions[history_.victim_of.at(pod.uid)];
  add_node_to(preemption, pod.node);  // A victim for quota may run on any node.
  history_.excuses.grant(Excuse::refused_victim, preemption.job, pod.node, history_.now);
}

void PreemptionAudit::note_setback(Excuse kind, const std::string& node, Seconds at) {
  history_.setbacks.push_back({kind, node, at});
  for (const Preemption& each : history_.preemptions) {
    if (each.nodes.contains(node)) history_.excuses.grant(kind, each.job, node, at);
  }
}

// A preemptor that spreads can lose its node if a pod ends in another rack, or if one starts in its
// rack that spreads over other nodes than it does.
void PreemptionAudit::note_spread_change(const Pod& pod, bool has_ended) {
  if (pod.spread_group.empty()) return;
  for (const Preemption& each : history_.preemptions) {
    const Pod& lead = *history_.recall(each.lead);
    if (lead.spread_group != pod.spread_group || each.record.victims.contains(pod.uid) ||
        (!has_ended && lead.pool == pod.pool)) {
      continue;
    }
    for (const std::string& node : each.nodes) {
      if ((history_.nodes.at(node).rack != history_.nodes.at(pod.node).rack) == has_ended) {
        history_.excuses.grant(Excuse::changed_spread, each.job, node, history_.now);
      }
    }
  }
}

// A pod that got stuck defeats the preemptions on its node, and one that needed its quota.
void PreemptionAudit::note_departure(const Pod& pod) {
  if (!pod.is_stuck(history_.now)) return;
  if (const auto index = history_.victim_of.find(pod.uid); index != history_.victim_of.end()) {
    add_node_to(history_.preemptions[index->second], pod.node);
  }
  note_setback(Excuse::stuck_pod, pod.node, *pod.gone_by + Pod::kOverdue);
  // weft cannot tell late news from a clock that differs, so it counts from when it got the news.
  if (const Seconds known = history_.excuses.end_of_outage(*pod.gone_by); known > *pod.gone_by) {
    note_setback(Excuse::stuck_pod, pod.node, known + Pod::kOverdue);
  }
  for (const Seconds restart : history_.clocks.restarts_behind()) {
    if (restart > *pod.gone_by) {
      note_setback(Excuse::skewed_clock, pod.node, restart + Pod::kOverdue);
    }
  }
}

void PreemptionAudit::follow_record(const Pod& before, const Pod& pod) {
  const Seconds seen_at = history_.times.at(pod.uid).seen_at;
  if (before.record && pod.record != before.record) {
    preemption_of(pod, *before.record, seen_at).ended_at = history_.now;
  }
  if (pod.record && pod.record != before.record) {
    Preemption& preemption = preemption_of(pod, *pod.record, seen_at);
    preemption.ended_at.reset();
    for (const std::string& uid : pod.record->victims) {
      // The record of a preemption that was given up can land after the next one's.
      const Preemption* other = history_.victim_of.contains(uid)
                                    ? &history_.preemptions[history_.victim_of[uid]]
                                    : nullptr;
      if (other != nullptr && !other->ended_at && other->requested_at > preemption.requested_at) {
        continue;
      }
      history_.victim_of[uid] = static_cast<std::size_t>(&preemption - history_.preemptions.data());
    }
  }
  if (pod.nominated_node.empty() || pod.nominated_node == before.nominated_node) return;
  see_hold(pod.job, pod.nominated_node);
}

void PreemptionAudit::see_hold(const std::string& job, const std::string& node) {
  for (Preemption& each : history_.preemptions) {
    if (each.job == job && !each.ended_at) add_node_to(each, node);
  }
}

void PreemptionAudit::see_record_request(const std::string& uid, const Record& record,
                                         Seconds known_until) {
  if (history_.pods.contains(uid)) {
    preemption_of(history_.pods.at(uid), record, known_until).requested_at = history_.now;
  }
}

// A record is examined when it is first seen.
History::Preemption& PreemptionAudit::preemption_of(const Pod& lead, const Record& record,
                                                    Seconds known_until) {
  const auto known = std::ranges::find_if(history_.preemptions, [&](const Preemption& each) {
    return each.lead == lead.uid && each.record == record;
  });
  if (known != history_.preemptions.end()) return *known;
  examine_victims(lead, record, known_until);
  Preemption& preemption = history_.preemptions.emplace_back(
      Preemption{lead.job, lead.uid, record, history_.clocks.count_restarts()});
  for (const auto& [node, amount] : record.capacity) add_node_to(preemption, node);
  return preemption;
}

// weft may not have learned yet of a node or a member that is already lost.
void PreemptionAudit::add_node_to(Preemption& preemption, const std::string& node) {
  if (!preemption.nodes.insert(node).second) return;
  for (const Setback& each : history_.setbacks) {
    if (each.node == node) history_.excuses.grant(each.kind, preemption.job, node, each.at);
  }
  if (const auto lost_at = history_.jobs[preemption.job].lost_member_at) {
    history_.excuses.grant(Excuse::lost_member, preemption.job, node, *lost_at);
  }
  if (const auto grown_at = history_.jobs[preemption.job].grown_at) {
    history_.excuses.grant(Excuse::scaled_preemptor, preemption.job, node, *grown_at);
  }
}

void PreemptionAudit::examine_victims(const Pod& preemptor, const Record& record,
                                      Seconds known_until) {
  std::vector<Pod> victims;
  for (const std::string& uid : record.victims) {
    if (history_.recall(uid) == nullptr) return;  // It came and went while the watch was broken.
    Pod& victim = victims.emplace_back(*history_.recall(uid));
    // A gang's idleness is judged without its members that are terminating anyway.
    const auto is_idle = [&](const std::string& member) {
      return history_.was_idle(member, known_until);
    };
    victim.is_idle =
        is_idle(uid) ||
        (victim.terminating && std::ranges::any_of(history_.jobs.at(victim.job).pods, is_idle));
  }
  const Snapshot staying = list_staying(record, known_until);
  for (const std::string& what :
       examine_record(staying, preemptor, record, victims, history_.reserved_nodes)) {
    history_.find(what);
  }
}

// The pods that weft knew to be bound, and that nothing is about to remove.
Snapshot PreemptionAudit::list_staying(const Record& record, Seconds known_until) const {
  Snapshot staying{.queues = &history_.queues, .nodes = history_.nodes};
  for (const auto& [uid, pod] : history_.pods) {
    if (!history_.is_charged(pod)) continue;
    const auto names_it = [&, &uid = uid](const Preemption& each) {
      return each.ended_at.value_or(history_.now) >= known_until &&
             each.record.victims.contains(uid);
    };
    // weft may have just decided to undo a start that is not whole.
    const bool is_leaving =
        pod.terminating || !history_.jobs.at(pod.job).is_whole || history_.evicted.contains(uid) ||
        history_.restarted.contains(uid) || record.victims.contains(uid) ||
        (history_.evicts_idle_for_no_one && history_.was_idle(uid, known_until)) ||
        history_.jobs.at(pod.job).roles.was_unusable(pod, known_until) ||
        std::ranges::any_of(history_.preemptions, names_it);
    if (!is_leaving && history_.times.at(uid).bound_at < known_until) staying.pods.push_back(pod);
  }
  return staying;
}

// While the cluster is full, weft cannot tell why kube-scheduler refuses a pod. Once it has cleared
// a node in vain it knows, and that run of weft must not try again for some minutes.
bool PreemptionAudit::is_rare_try_of_refused_pod(const Preemption& preemption) const {
  const auto came_just_before = [&](const Preemption& other) {
    return other.lead == preemption.lead && other.run == preemption.run && other.evicted_at &&
           other.evicted_at < preemption.evicted_at && !find_excuse(history_, other) &&
           *preemption.evicted_at - *other.evicted_at < kPauseAfterRefusal;
  };
  return history_.recall(preemption.lead)->is_refused &&
         std::ranges::none_of(history_.preemptions, came_just_before);
}

// The excuse has to be in force when weft gives the preemption up.
std::optional<Excuse> PreemptionAudit::find_excuse(const History& history,
                                                   const Preemption& preemption) {
  const Seconds end = std::max(preemption.ended_at.value_or(history.now), *preemption.evicted_at);
  return history.excuses.find({Excuse::lost_node, Excuse::taken_node, Excuse::stuck_pod,
                               Excuse::lost_member, Excuse::refused_victim, Excuse::skewed_clock,
                               Excuse::changed_spread, Excuse::scaled_preemptor},
                              {preemption.job, preemption.nodes, end, end});
}

void PreemptionAudit::examine_preemptions() {
  for (const auto& [uid, pod] : history_.pods) note_departure(pod);
  for (const Preemption& each : history_.preemptions) {
    if (!each.evicted_at) continue;
    const std::optional<Excuse> excuse =
        is_rare_try_of_refused_pod(each) ? Excuse::refused_pod : find_excuse(history_, each);
    history_.excuse_or_find(excuse, "pods were evicted for " + each.job + ", and it did not start");
  }
}

bool PreemptionAudit::is_owed(const History& history, const std::string& job) {
  return std::ranges::any_of(history.preemptions, [&](const Preemption& each) {
    return each.job == job && each.evicted_at && !find_excuse(history, each);
  });
}

}  // namespace audit
