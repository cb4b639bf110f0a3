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

Auditor::Counts& Auditor::Counts::operator+=(const Counts& more) {
  bindings += more.bindings;
  whole_gangs += more.whole_gangs;
  victims += more.victims;
  reclaimed += more.reclaimed;
  undone += more.undone;
  return *this;
}

void Auditor::see_node(const std::string& name, const Node& node) {
  const Node before = std::exchange(nodes_[name], node);
  if ((node.is_cordoned && !before.is_cordoned) ||
      node.failed_cards.size() > before.failed_cards.size()) {
    note_setback(Excuse::lost_node, name, now_);
  }
}

void Auditor::see_node_gone(const std::string& name) {
  lost_nodes_.insert(name);
  note_setback(Excuse::lost_node, name, now_);
}

void Auditor::note_setback(Excuse kind, const std::string& node, Seconds at) {
  setbacks_.push_back({kind, node, at});
  for (const Preemption& each : preemptions_) {
    if (each.nodes.contains(node)) excuses_.grant(kind, each.job, node, at);
  }
}

void Auditor::see(const Pod& pod) {
  const auto [entry, fresh] = pods_.try_emplace(pod.uid);
  const Pod before = std::exchange(entry->second, pod);
  if (fresh && pod.is_foreign()) note_setback(Excuse::taken_node, pod.node, now_);
  Job& job = jobs_[pod.job];
  job.pods.insert(pod.uid);
  job.ever_created += fresh ? 1 : 0;
  if (fresh) times_[pod.uid] = {.seen_at = now_};
  if (fresh || pod.minimum != before.minimum) follow_minimum(pod, fresh);
  const bool is_newly_bound = before.node.empty() && !pod.node.empty();
  if (is_newly_bound && !pod.is_foreign()) examine_binding(pod);
  if (is_newly_bound) note_spread_change(pod, /*has_ended=*/false);
  if (pod.terminating && !before.terminating) note_loss(pod);
  if (before.uses_gpus() && !before.terminating && (pod.terminating || pod.finished)) {
    note_spread_change(pod, /*has_ended=*/true);
  }
  follow_record(before, pod);
  if (is_newly_bound) {
    follow_gang_binding(pod);
  } else {
    recount(pod);
  }
}

void Auditor::see_gone(const std::string& uid) {
  auto entry = pods_.extract(uid);
  if (!entry) return;
  const Pod& pod = gone_.insert(std::move(entry)).position->second;
  Job& job = jobs_[pod.job];
  job.pods.erase(uid);
  times_[uid].gone_at = now_;
  if (pod.node.empty()) job.lost_member_at = now_;
  if (!pod.terminating) note_loss(pod);
  if (pod.uses_gpus() && !pod.terminating) note_spread_change(pod, /*has_ended=*/true);
  note_departure(pod);
  for (Preemption& each : preemptions_) {
    if (each.job != pod.job) continue;
    if (each.lead == uid && !each.ended_at) each.ended_at = now_;
    if (job.pods.empty()) each.evicted_at.reset();  // Nothing is left that could start.
    if (!pod.node.empty()) continue;
    for (const std::string& node : each.nodes) {
      excuses_.grant(Excuse::lost_member, pod.job, node, now_);
    }
  }
  recount(pod);
}

void Auditor::note_loss(const Pod& pod) {
  if (pod.uses_gpus() && pod.minimum > 1 && !evicted_.contains(pod.uid)) {
    excuses_.grant(Excuse::lost_peer, pod.job, pod.node, now_);
  }
}

// A preemptor that spreads can lose its node if a pod ends in another rack, or if one starts in its
// rack that spreads over other nodes than it does.
void Auditor::note_spread_change(const Pod& pod, bool has_ended) {
  if (pod.spread_group.empty()) return;
  for (const Preemption& each : preemptions_) {
    const Pod& lead = *recall(each.lead);
    if (lead.spread_group != pod.spread_group || each.record.victims.contains(pod.uid) ||
        (!has_ended && lead.pool == pod.pool)) {
      continue;
    }
    for (const std::string& node : each.nodes) {
      if ((nodes_.at(node).rack != nodes_.at(pod.node).rack) == has_ended) {
        excuses_.grant(Excuse::changed_spread, each.job, node, now_);
      }
    }
  }
}

// A pod that got stuck defeats the preemptions on its node, and one that needed its quota.
void Auditor::note_departure(const Pod& pod) {
  if (!pod.is_stuck(now_)) return;
  if (const auto index = victim_of_.find(pod.uid); index != victim_of_.end()) {
    add_node_to(preemptions_[index->second], pod.node);
  }
  note_setback(Excuse::stuck_pod, pod.node, *pod.gone_by + Pod::kOverdue);
  // weft cannot tell late news from a clock that differs, so it counts from when it got the news.
  if (const Seconds known = excuses_.end_of_outage(*pod.gone_by); known > *pod.gone_by) {
    note_setback(Excuse::stuck_pod, pod.node, known + Pod::kOverdue);
  }
  for (const Seconds restart : restarts_behind_) {
    if (restart > *pod.gone_by) {
      note_setback(Excuse::skewed_clock, pod.node, restart + Pod::kOverdue);
    }
  }
}

void Auditor::see_eviction(const std::string& uid, bool knows_the_cause) {
  if (!pods_.contains(uid)) return;
  const Pod& pod = pods_.at(uid);
  Job& job = jobs_[pod.job];
  if (!pod.terminating || !evicted_.contains(uid)) {
    job.evicted_at = now_;
    // weft is evicting from the gang again, so earlier faults do not explain why it would stop.
    excuses_.revoke({Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record},
                    pod.job);
  }
  if (!evicted_.insert(uid).second) return;
  if (!may_evict_) find(uid + " was evicted, though evictions are off");
  job.bindings.clear();
  const bool is_out_of_time = pod.deadline && now_ + clock_skew_ + kRounding >= *pod.deadline;
  if (is_out_of_time) return;
  if (const auto index = victim_of_.find(uid); index != victim_of_.end()) {
    Preemption& preemption = preemptions_[index->second];
    ++counts_.victims;
    counts_.reclaimed += recall(preemption.lead)->queue != pod.queue ? 1 : 0;
    job.evicted_for = preemption.lead;
    const std::set<std::string>& members = jobs_[preemption.job].pods;
    const auto waits = [&](const std::string& member) { return pods_.at(member).node.empty(); };
    if (!members.empty() && std::ranges::all_of(members, waits)) preemption.evicted_at = now_;
  } else if (knows_the_cause) {
    ++counts_.undone;
    if (!restarted_.contains(uid) && !is_of_no_use(pod)) find(uid + " was evicted for no one");
  }
  job.cut.insert(uid);
  job.roles.see_eviction(pod, now_);
}

void Auditor::see_record_request(const std::string& uid, const Record& record,
                                 Seconds known_until) {
  if (pods_.contains(uid)) preemption_of(pods_.at(uid), record, known_until).requested_at = now_;
}

void Auditor::see_refused_eviction(const std::string& uid) {
  const Pod* pod = recall(uid);
  if (pod == nullptr) return;
  excuses_.grant(Excuse::refused_member, pod->job, pod->node, now_);
  if (!victim_of_.contains(uid)) return;
  Preemption& preemption = preemptions_[victim_of_.at(uid)];
  add_node_to(preemption, pod->node);  // A victim for quota may run on any node.
  excuses_.grant(Excuse::refused_victim, preemption.job, pod->node, now_);
}

void Auditor::see_unanswered_eviction(const std::string& uid) {
  const Pod* pod = recall(uid);
  if (pod != nullptr) excuses_.grant(Excuse::unanswered_eviction, pod->job, pod->node, now_);
}

// An eviction that has not landed by now removes nothing.
void Auditor::see_deletion(const std::string& uid) {
  if (!pods_.contains(uid) || pods_.at(uid).terminating) return;
  Job& job = jobs_[pods_.at(uid).job];
  job.cut.erase(uid);
  job.roles.see_deletion(uid);
}

void Auditor::see_restart(const Restart& restart) {
  earlier_skews_.emplace_back(std::exchange(clock_skew_, restart.clock_skew),
                              now_ + Excuses::kLifetime);
  crashes_.push_back(now_);
  if (clock_skew_ < Seconds()) restarts_behind_.push_back(now_);
  for (const std::string& uid : restart.evictions_in_flight) {
    if (const Pod* pod = recall(uid)) {
      excuses_.grant(Excuse::late_eviction, pod->job, pod->node, now_);
    }
  }
  for (const auto& [uid, pod] : pods_) {
    // The record was the only record of which gang weft was evicting.
    if (const Job& job = jobs_.at(pod.job); !job.cut.empty() && gone_.contains(job.evicted_for)) {
      excuses_.grant(Excuse::lost_record, pod.job, pod.node, now_);
    }
    if (restarted_.contains(uid) && !pod.terminating) {
      excuses_.grant(Excuse::interrupted_restart, pod.job, pod.node, now_);
    }
    for (const Preemption& each : preemptions_) {
      if (clock_skew_ > kHarmfulSkew && pod.terminating && each.nodes.contains(pod.node)) {
        excuses_.grant(Excuse::skewed_clock, each.job, pod.node, now_);
      }
    }
  }
  for (const auto& [uid, lost] : gone_) {
    if (!lost.node.empty() || times_.at(uid).gone_at < restart.saved_until) continue;
    for (const std::string& member : jobs_.at(lost.job).pods) {
      // The Binding of a nominated member may still land.
      const Pod& pod = pods_.at(member);
      const std::string& node = pod.start_id == uid ? pod.node : pod.nominated_node;
      if (pod.start_id == uid || (pod.node.empty() && !node.empty())) {
        excuses_.grant(Excuse::unsaved_deletion, pod.job, node, now_);
      }
    }
  }
}

void Auditor::expect_settled() {
  for (const auto& [uid, pod] : pods_) note_departure(pod);
  for (const Preemption& each : preemptions_) {
    if (!each.evicted_at) continue;
    const std::optional<Excuse> excuse =
        is_rare_try_of_refused_pod(each) ? Excuse::refused_pod : find_excuse(each);
    excuse_or_find(excuse, "pods were evicted for " + each.job + ", and it did not start");
  }
  for (const auto& [name, job] : jobs_) examine_gang(name, job);
  examine_restarts();
  for (const auto& [uid, pod] : pods_) {
    if (pod.record && !pod.finished) find(uid + " is left with a stored preemption");
  }
}

bool Auditor::is_settled() const {
  Auditor copy = *this;
  copy.expect_settled();
  return copy.findings_.size() == findings_.size();
}

// The excuse has to be in force when weft gives the preemption up.
std::optional<Excuse> Auditor::find_excuse(const Preemption& preemption) const {
  const Seconds end = std::max(preemption.ended_at.value_or(now_), *preemption.evicted_at);
  return excuses_.find({Excuse::lost_node, Excuse::taken_node, Excuse::stuck_pod,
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
  return recall(preemption.lead)->is_refused &&
         std::ranges::none_of(preemptions_, came_just_before);
}

void Auditor::excuse_or_find(std::optional<Excuse> excuse, const std::string& what) {
  if (excuse) {
    excuses_.count(*excuse);
  } else {
    find(what);
  }
}

void Auditor::examine_binding(const Pod& pod) {
  ++counts_.bindings;
  examine_cards(pod);
  Usage usage(queues_);
  for (const auto& [uid, other] : pods_) {
    if (is_charged(other)) usage.add(other, nodes_.at(other.node).model);
  }
  if (is_charged(pod) && usage.is_past_limit(pod.queue, nodes_.at(pod.node).model)) {
    find(pod.uid + " takes its queue past its limit");
  }
  if (jobs_[pod.job].ever_created < jobs_[pod.job].least_minimum) {
    find(pod.uid + " was bound before its gang existed");
  }
  for (Preemption& each : preemptions_) {
    if (each.job == pod.job) each.evicted_at.reset();
  }
}

void Auditor::examine_cards(const Pod& pod) {
  if (std::ssize(pod.cards) != (pod.asks + kCard - 1) / kCard) {
    find(pod.uid + " was not given as many cards as it asked");
  }
  if (lost_nodes_.contains(pod.node)) return;  // It vanished before weft could know.
  for (const int card : pod.cards) {
    int given = 0;
    for (const auto& [uid, other] : pods_) {
      if (other.node != pod.node || other.finished) continue;
      given +=
          static_cast<int>(std::ranges::count(other.cards, card)) * std::min(other.asks, kCard);
    }
    if (given > kCard || card >= nodes_.at(pod.node).cards) {
      find(pod.uid + " overfills card " + std::to_string(card) + " of " + pod.node);
    }
  }
}

void Auditor::follow_record(const Pod& before, const Pod& pod) {
  const Seconds seen_at = times_.at(pod.uid).seen_at;
  if (before.record && pod.record != before.record) {
    preemption_of(pod, *before.record, seen_at).ended_at = now_;
  }
  if (pod.record && pod.record != before.record) {
    Preemption& preemption = preemption_of(pod, *pod.record, seen_at);
    preemption.ended_at.reset();
    for (const std::string& uid : pod.record->victims) {
      // The record of a preemption that was given up can land after the next one's.
      const Preemption* other = victim_of_.contains(uid) ? &preemptions_[victim_of_[uid]] : nullptr;
      if (other != nullptr && !other->ended_at && other->requested_at > preemption.requested_at) {
        continue;
      }
      victim_of_[uid] = static_cast<std::size_t>(&preemption - preemptions_.data());
    }
  }
  if (pod.nominated_node.empty() || pod.nominated_node == before.nominated_node) return;
  see_hold(pod.job, pod.nominated_node);
}

void Auditor::see_hold(const std::string& job, const std::string& node) {
  for (Preemption& each : preemptions_) {
    if (each.job == job && !each.ended_at) add_node_to(each, node);
  }
}

// A record is examined when it is first seen.
Auditor::Preemption& Auditor::preemption_of(const Pod& lead, const Record& record,
                                            Seconds known_until) {
  const auto known = std::ranges::find_if(preemptions_, [&](const Preemption& each) {
    return each.lead == lead.uid && each.record == record;
  });
  if (known != preemptions_.end()) return *known;
  examine_victims(lead, record, known_until);
  Preemption& preemption =
      preemptions_.emplace_back(Preemption{lead.job, lead.uid, record, earlier_skews_.size()});
  for (const auto& [node, amount] : record.capacity) add_node_to(preemption, node);
  return preemption;
}

// weft may not have learned yet of a node or a member that is already lost.
void Auditor::add_node_to(Preemption& preemption, const std::string& node) {
  if (!preemption.nodes.insert(node).second) return;
  for (const Setback& each : setbacks_) {
    if (each.node == node) excuses_.grant(each.kind, preemption.job, node, each.at);
  }
  if (const auto lost_at = jobs_[preemption.job].lost_member_at) {
    excuses_.grant(Excuse::lost_member, preemption.job, node, *lost_at);
  }
  if (const auto grown_at = jobs_[preemption.job].grown_at) {
    excuses_.grant(Excuse::scaled_preemptor, preemption.job, node, *grown_at);
  }
}

void Auditor::examine_victims(const Pod& preemptor, const Record& record, Seconds known_until) {
  std::vector<Pod> victims;
  for (const std::string& uid : record.victims) {
    if (recall(uid) == nullptr) return;  // It came and went while the watch was broken.
    victims.push_back(*recall(uid));
  }
  const Snapshot staying = list_staying(record, known_until);
  for (const std::string& what :
       examine_record(staying, preemptor, record, victims, reserved_nodes_)) {
    find(what);
  }
}

// The pods that weft knew to be bound, and that nothing is about to remove.
Snapshot Auditor::list_staying(const Record& record, Seconds known_until) const {
  Snapshot staying{.queues = &queues_, .nodes = nodes_};
  for (const auto& [uid, pod] : pods_) {
    if (!is_charged(pod)) continue;
    const auto names_it = [&, &uid = uid](const Preemption& each) {
      return each.ended_at.value_or(now_) >= known_until && each.record.victims.contains(uid);
    };
    // weft may have just decided to undo a start that is not whole.
    const bool is_leaving = pod.terminating || !jobs_.at(pod.job).is_whole ||
                            evicted_.contains(uid) || restarted_.contains(uid) ||
                            record.victims.contains(uid) ||
                            jobs_.at(pod.job).roles.was_unusable(pod, known_until) ||
                            std::ranges::any_of(preemptions_, names_it);
    if (!is_leaving && times_.at(uid).bound_at < known_until) staying.pods.push_back(pod);
  }
  return staying;
}

// A pod may be stuck by the true time, or by the clock of any leader whose writes can still land.
bool Auditor::is_charged(const Pod& pod) const {
  const auto was_stuck = [&](const auto& earlier) {
    const auto& [skew, until] = earlier;
    return now_ <= until && pod.is_stuck(now_ + skew);
  };
  return pod.uses_gpus() && !lost_nodes_.contains(pod.node) && !pod.is_stuck(now_) &&
         !pod.is_stuck(now_ + clock_skew_) && std::ranges::none_of(earlier_skews_, was_stuck);
}

const Pod* Auditor::recall(const std::string& uid) const {
  if (pods_.contains(uid)) return &pods_.at(uid);
  return gone_.contains(uid) ? &gone_.at(uid) : nullptr;
}

Auditor::Standing Auditor::standing_of(const std::string& job) const {
  if (!jobs_.contains(job)) return {};
  const Job& known = jobs_.at(job);
  const bool is_owed = std::ranges::any_of(preemptions_, [&](const Preemption& each) {
    return each.job == job && each.evicted_at && !find_excuse(each);
  });
  return {static_cast<int>(known.pods.size()), static_cast<int>(list_running(known).size()),
          is_owed};
}

void Auditor::find(const std::string& what) {
  findings_.push_back("at " + std::to_string(now_.count()) + " s: " + what);
}

}  // namespace audit
