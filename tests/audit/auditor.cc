#include "tests/audit/auditor.h"

#include <algorithm>
#include <utility>

#include "tests/audit/record_check.h"

namespace audit {
namespace {

// With a clock this far ahead, a new leader may take a terminating pod for one that is stuck.
constexpr Seconds kHarmfulSkew{60};
constexpr Seconds kPauseAfterRefusal{300};
constexpr Seconds kRounding{1e-6};

}  // namespace

void Auditor::see_node(const std::string& name, const Node& node) {
  const Node before = std::exchange(history_.nodes[name], node);
  if ((node.is_cordoned && !before.is_cordoned) ||
      node.failed_cards.size() > before.failed_cards.size()) {
    note_setback(Excuse::lost_node, name, history_.now);
  }
}

void Auditor::see_node_gone(const std::string& name) {
  history_.lost_nodes.insert(name);
  note_setback(Excuse::lost_node, name, history_.now);
}

void Auditor::note_setback(Excuse kind, const std::string& node, Seconds at) {
  history_.setbacks.push_back({kind, node, at});
  for (const Preemption& each : history_.preemptions) {
    if (each.nodes.contains(node)) history_.excuses.grant(kind, each.job, node, at);
  }
}

void Auditor::see(const Pod& pod) {
  const auto [entry, fresh] = history_.pods.try_emplace(pod.uid);
  const Pod before = std::exchange(entry->second, pod);
  if (fresh && pod.is_foreign()) note_setback(Excuse::taken_node, pod.node, history_.now);
  Job& job = history_.jobs[pod.job];
  job.pods.insert(pod.uid);
  job.ever_created += fresh ? 1 : 0;
  if (fresh) history_.times[pod.uid] = {.seen_at = history_.now};
  if (fresh || pod.minimum != before.minimum) gangs().follow_minimum(pod, fresh);
  const bool is_newly_bound = before.node.empty() && !pod.node.empty();
  if (is_newly_bound && !pod.is_foreign()) examine_binding(pod);
  if (is_newly_bound) note_spread_change(pod, /*has_ended=*/false);
  if (pod.terminating && !before.terminating) note_loss(pod);
  if (before.uses_gpus() && !before.terminating && (pod.terminating || pod.finished)) {
    note_spread_change(pod, /*has_ended=*/true);
  }
  follow_record(before, pod);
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
  if (pod.uses_gpus() && !pod.terminating) note_spread_change(pod, /*has_ended=*/true);
  note_departure(pod);
  for (Preemption& each : history_.preemptions) {
    if (each.job != pod.job) continue;
    if (each.lead == uid && !each.ended_at) each.ended_at = history_.now;
    if (job.pods.empty()) each.evicted_at.reset();  // Nothing is left that could start.
    if (!pod.node.empty()) continue;
    for (const std::string& node : each.nodes) {
      history_.excuses.grant(Excuse::lost_member, pod.job, node, history_.now);
    }
  }
  gangs().recount(pod);
}

void Auditor::note_loss(const Pod& pod) {
  if (pod.uses_gpus() && pod.minimum > 1 && !evicted_.contains(pod.uid)) {
    history_.excuses.grant(Excuse::lost_peer, pod.job, pod.node, history_.now);
  }
}

// A preemptor that spreads can lose its node if a pod ends in another rack, or if one starts in its
// rack that spreads over other nodes than it does.
void Auditor::note_spread_change(const Pod& pod, bool has_ended) {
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
void Auditor::note_departure(const Pod& pod) {
  if (!pod.is_stuck(history_.now)) return;
  if (const auto index = history_.victim_of.find(pod.uid); index != history_.victim_of.end()) {
    add_node_to(history_.preemptions[index->second], pod.node);
  }
  note_setback(Excuse::stuck_pod, pod.node, *pod.gone_by + Pod::kOverdue);
  // weft cannot tell late news from a clock that differs, so it counts from when it got the news.
  if (const Seconds known = history_.excuses.end_of_outage(*pod.gone_by); known > *pod.gone_by) {
    note_setback(Excuse::stuck_pod, pod.node, known + Pod::kOverdue);
  }
  for (const Seconds restart : restarts_behind_) {
    if (restart > *pod.gone_by) {
      note_setback(Excuse::skewed_clock, pod.node, restart + Pod::kOverdue);
    }
  }
}

void Auditor::see_eviction(const std::string& uid, bool knows_the_cause) {
  if (!history_.pods.contains(uid)) return;
  const Pod& pod = history_.pods.at(uid);
  Job& job = history_.jobs[pod.job];
  if (!pod.terminating || !evicted_.contains(uid)) {
    job.evicted_at = history_.now;
    // weft is evicting from the gang again, so earlier faults do not explain why it would stop.
    history_.excuses.revoke(
        {Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record}, pod.job);
  }
  if (!evicted_.insert(uid).second) return;
  if (!history_.may_evict) history_.find(uid + " was evicted, though evictions are off");
  job.bindings.clear();
  const bool is_out_of_time =
      pod.deadline && history_.now + clock_skew_ + kRounding >= *pod.deadline;
  if (is_out_of_time) return;
  if (const auto index = history_.victim_of.find(uid); index != history_.victim_of.end()) {
    Preemption& preemption = history_.preemptions[index->second];
    ++history_.counts.victims;
    const bool is_for_another_queue = history_.recall(preemption.lead)->queue != pod.queue;
    history_.counts.reclaimed += is_for_another_queue && !preemption.record.is_move ? 1 : 0;
    job.evicted_for = preemption.lead;
    const std::set<std::string>& members = history_.jobs[preemption.job].pods;
    const auto waits = [&](const std::string& member) {
      return history_.pods.at(member).node.empty();
    };
    if (!members.empty() && std::ranges::all_of(members, waits)) {
      preemption.evicted_at = history_.now;
    }
  } else if (knows_the_cause) {
    ++history_.counts.undone;
    const bool is_idle = evicts_idle_for_no_one_ && was_idle(uid, history_.now);
    if (!is_idle && !history_.restarted.contains(uid) && !gangs().is_of_no_use(pod)) {
      history_.find(uid + " was evicted for no one");
    }
  }
  job.cut.insert(uid);
  job.roles.see_eviction(pod, history_.now);
}

void Auditor::see_record_request(const std::string& uid, const Record& record,
                                 Seconds known_until) {
  if (history_.pods.contains(uid)) {
    preemption_of(history_.pods.at(uid), record, known_until).requested_at = history_.now;
  }
}

void Auditor::see_refused_eviction(const std::string& uid) {
  const Pod* pod = history_.recall(uid);
  if (pod == nullptr) return;
  history_.excuses.grant(Excuse::refused_member, pod->job, pod->node, history_.now);
  if (!history_.victim_of.contains(uid)) return;
  Preemption& preemption = history_.preemptions[history_.victim_of.at(uid)];
  add_node_to(preemption, pod->node);  // A victim for quota may run on any node.
  history_.excuses.grant(Excuse::refused_victim, preemption.job, pod->node, history_.now);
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
  earlier_skews_.emplace_back(std::exchange(clock_skew_, restart.clock_skew),
                              history_.now + Excuses::kLifetime);
  restarts().see_crash();
  if (clock_skew_ < Seconds()) restarts_behind_.push_back(history_.now);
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
      if (clock_skew_ > kHarmfulSkew && pod.terminating && each.nodes.contains(pod.node)) {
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
  for (const auto& [uid, pod] : history_.pods) note_departure(pod);
  for (const Preemption& each : history_.preemptions) {
    if (!each.evicted_at) continue;
    const std::optional<Excuse> excuse =
        is_rare_try_of_refused_pod(each) ? Excuse::refused_pod : find_excuse(each);
    history_.excuse_or_find(excuse, "pods were evicted for " + each.job + ", and it did not start");
  }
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

// The excuse has to be in force when weft gives the preemption up.
std::optional<Excuse> Auditor::find_excuse(const Preemption& preemption) const {
  const Seconds end = std::max(preemption.ended_at.value_or(history_.now), *preemption.evicted_at);
  return history_.excuses.find({Excuse::lost_node, Excuse::taken_node, Excuse::stuck_pod,
                                Excuse::lost_member, Excuse::refused_victim, Excuse::skewed_clock,
                                Excuse::changed_spread, Excuse::scaled_preemptor},
                               {preemption.job, preemption.nodes, end, end});
}

// While the cluster is full, weft cannot tell why kube-scheduler refuses a pod. Once it has cleared
// a node in vain it knows, and that run of weft must not try again for some minutes.
bool Auditor::is_rare_try_of_refused_pod(const Preemption& preemption) const {
  const auto came_just_before = [&](const Preemption& other) {
    return other.lead == preemption.lead && other.run == preemption.run && other.evicted_at &&
           other.evicted_at < preemption.evicted_at && !find_excuse(other) &&
           *preemption.evicted_at - *other.evicted_at < kPauseAfterRefusal;
  };
  return history_.recall(preemption.lead)->is_refused &&
         std::ranges::none_of(history_.preemptions, came_just_before);
}

void Auditor::examine_binding(const Pod& pod) {
  ++history_.counts.bindings;
  examine_cards(pod);
  Usage usage(history_.queues);
  for (const auto& [uid, other] : history_.pods) {
    if (is_charged(other)) usage.add(other, history_.nodes.at(other.node).model);
  }
  if (is_charged(pod) && usage.is_past_limit(pod.queue, history_.nodes.at(pod.node).model)) {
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

void Auditor::follow_record(const Pod& before, const Pod& pod) {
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

void Auditor::see_hold(const std::string& job, const std::string& node) {
  for (Preemption& each : history_.preemptions) {
    if (each.job == job && !each.ended_at) add_node_to(each, node);
  }
}

// A record is examined when it is first seen.
Auditor::Preemption& Auditor::preemption_of(const Pod& lead, const Record& record,
                                            Seconds known_until) {
  const auto known = std::ranges::find_if(history_.preemptions, [&](const Preemption& each) {
    return each.lead == lead.uid && each.record == record;
  });
  if (known != history_.preemptions.end()) return *known;
  examine_victims(lead, record, known_until);
  Preemption& preemption = history_.preemptions.emplace_back(
      Preemption{lead.job, lead.uid, record, earlier_skews_.size()});
  for (const auto& [node, amount] : record.capacity) add_node_to(preemption, node);
  return preemption;
}

// weft may not have learned yet of a node or a member that is already lost.
void Auditor::add_node_to(Preemption& preemption, const std::string& node) {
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

void Auditor::examine_victims(const Pod& preemptor, const Record& record, Seconds known_until) {
  std::vector<Pod> victims;
  for (const std::string& uid : record.victims) {
    if (history_.recall(uid) == nullptr) return;  // It came and went while the watch was broken.
    Pod& victim = victims.emplace_back(*history_.recall(uid));
    // A gang's idleness is judged without its members that are terminating anyway.
    const auto is_idle = [&](const std::string& member) { return was_idle(member, known_until); };
    victim.is_idle =
        is_idle(uid) ||
        (victim.terminating && std::ranges::any_of(history_.jobs.at(victim.job).pods, is_idle));
  }
  const Snapshot staying = list_staying(record, known_until);
  for (const std::string& what :
       examine_record(staying, preemptor, record, victims, reserved_nodes_)) {
    history_.find(what);
  }
}

// The pods that weft knew to be bound, and that nothing is about to remove.
Snapshot Auditor::list_staying(const Record& record, Seconds known_until) const {
  Snapshot staying{.queues = &history_.queues, .nodes = history_.nodes};
  for (const auto& [uid, pod] : history_.pods) {
    if (!is_charged(pod)) continue;
    const auto names_it = [&, &uid = uid](const Preemption& each) {
      return each.ended_at.value_or(history_.now) >= known_until &&
             each.record.victims.contains(uid);
    };
    // weft may have just decided to undo a start that is not whole.
    const bool is_leaving = pod.terminating || !history_.jobs.at(pod.job).is_whole ||
                            evicted_.contains(uid) || history_.restarted.contains(uid) ||
                            record.victims.contains(uid) ||
                            (evicts_idle_for_no_one_ && was_idle(uid, known_until)) ||
                            history_.jobs.at(pod.job).roles.was_unusable(pod, known_until) ||
                            std::ranges::any_of(history_.preemptions, names_it);
    if (!is_leaving && history_.times.at(uid).bound_at < known_until) staying.pods.push_back(pod);
  }
  return staying;
}

// A pod may be stuck by the true time, or by the clock of any leader whose writes can still land.
bool Auditor::is_charged(const Pod& pod) const {
  const auto was_stuck = [&](const auto& earlier) {
    const auto& [skew, until] = earlier;
    return history_.now <= until && pod.is_stuck(history_.now + skew);
  };
  return pod.uses_gpus() && !history_.lost_nodes.contains(pod.node) &&
         !pod.is_stuck(history_.now) && !pod.is_stuck(history_.now + clock_skew_) &&
         std::ranges::none_of(earlier_skews_, was_stuck);
}

bool Auditor::was_idle(const std::string& uid, Seconds at) const {
  const auto until = idle_until_.find(uid);
  return until != idle_until_.end() && at <= until->second;
}

Auditor::Standing Auditor::standing_of(const std::string& job) const {
  if (!history_.jobs.contains(job)) return {};
  const Job& known = history_.jobs.at(job);
  const bool is_owed = std::ranges::any_of(history_.preemptions, [&](const Preemption& each) {
    return each.job == job && each.evicted_at && !find_excuse(each);
  });
  return {static_cast<int>(known.pods.size()),
          static_cast<int>(history_.list_running(known).size()), is_owed};
}

}  // namespace audit
