#include "tests/audit/auditor.h"

#include <algorithm>
#include <utility>

namespace audit {
namespace {

// With a clock this far ahead, a new leader may take a terminating pod for one that is stuck.
constexpr Seconds kHarmfulSkew{60};
constexpr Seconds kRounding{1e-6};

bool uses_gpus(const Pod& pod) { return !pod.node.empty() && !pod.finished; }

int total_of(const Record& record) {
  int total = 0;
  for (const auto& [node, amount] : record.capacity) total += amount;
  return total;
}

}  // namespace

Auditor::Counts& Auditor::Counts::operator+=(const Counts& more) {
  bindings += more.bindings;
  whole_gangs += more.whole_gangs;
  victims += more.victims;
  reclaimed += more.reclaimed;
  undone += more.undone;
  return *this;
}

void Auditor::see_node_gone(const std::string& name) {
  nodes_.erase(name);
  lost_nodes_[name] = now_;
  for (const Preemption& each : preemptions_) {
    if (each.nodes.contains(name)) excuses_.grant(Excuse::lost_node, each.job, name, now_);
  }
}

void Auditor::see(const Pod& pod) {
  const auto [entry, fresh] = pods_.try_emplace(pod.uid);
  const Pod before = std::exchange(entry->second, pod);
  Job& job = jobs_[pod.job];
  job.pods.insert(pod.uid);
  job.ever_created += fresh ? 1 : 0;
  if (fresh) times_[pod.uid] = {.seen_at = now_};
  const bool is_newly_bound = before.node.empty() && !pod.node.empty();
  if (is_newly_bound) examine_binding(pod);
  if (pod.terminating && !before.terminating) note_loss(pod);
  follow_record(before, pod);
  recount(pod);
  if (!is_newly_bound) return;
  job.bound_at = times_[pod.uid].bound_at = now_;
  job.nodes.insert(pod.node);
  // A Binding that names no start was sent to a gang that weft still saw running.
  if (pod.start_id.empty() && job.stopped_at) {
    excuses_.grant(Excuse::late_replacement, pod.job, pod.node, *job.stopped_at);
  }
  // A member that is lost just as the last is bound was lost to a whole gang.
  if (++job.bindings >= pod.minimum) job.is_whole = true;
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
  if (uses_gpus(pod) && pod.minimum > 1 && !evicted_.contains(pod.uid)) {
    excuses_.grant(Excuse::lost_peer, pod.job, pod.node, now_);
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
  job.bindings = 0;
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
    const bool was_just_short = job.short_at && now_ - *job.short_at <= Excuses::kLifetime;
    const bool is_of_no_use = !job.has_run_whole || was_just_short || !job.cut.empty();
    if (pod.minimum == 1 || !is_of_no_use) find(uid + " was evicted for no one");
  }
  job.cut.insert(uid);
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
  if (pods_.contains(uid) && !pods_.at(uid).terminating) jobs_[pods_.at(uid).job].cut.erase(uid);
}

void Auditor::see_restart(const Restart& restart) {
  clock_skew_ = restart.clock_skew;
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
  for (const Preemption& each : preemptions_) {
    if (!each.evicted_at) continue;
    excuse_or_find(find_excuse(each),
                   "pods were evicted for " + each.job + ", and it did not start");
  }
  for (const auto& [name, job] : jobs_) examine_gang(name, job);
  for (const auto& [uid, pod] : pods_) {
    if (pod.record && !pod.finished) find(uid + " is left with a stored preemption");
  }
}

void Auditor::examine_gang(const std::string& name, const Job& job) {
  const int running = count_running(job);
  if (running == 0 || running >= pods_.at(*job.pods.begin()).minimum) return;
  const auto after = [&](Seconds moment) {
    return Excuses::Breach{name, job.nodes, moment, excuses_.expiry_of(moment)};
  };
  if (!job.is_whole) {
    excuse_or_find(
        excuses_.find({Excuse::unsaved_deletion, Excuse::late_eviction, Excuse::late_replacement},
                      after(job.bound_at.value_or(now_))),
        name + " is left started in part");
  } else if (!job.cut.empty()) {
    const Excuses::Breach breach = after(job.evicted_at.value_or(now_));
    std::optional<Excuse> excuse =
        excuses_.find({Excuse::refused_member, Excuse::unanswered_eviction, Excuse::lost_record,
                       Excuse::late_eviction},
                      breach);
    // weft took only members past the minimum, and the gang lost another at about that time.
    const auto is_named = [this](const std::string& uid) { return victim_of_.contains(uid); };
    if (!excuse && std::ranges::none_of(job.pods, is_named)) {
      excuse = excuses_.find({Excuse::lost_peer}, breach);
    }
    excuse_or_find(excuse, name + " is left evicted in part");
  }
}

// The excuse has to be in force when weft gives the preemption up.
std::optional<Excuse> Auditor::find_excuse(const Preemption& preemption) const {
  const Seconds end = std::max(preemption.ended_at.value_or(now_), *preemption.evicted_at);
  return excuses_.find(
      {Excuse::lost_node, Excuse::lost_member, Excuse::refused_victim, Excuse::skewed_clock},
      {preemption.job, preemption.nodes, end, end});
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
  int used = 0;
  for (const auto& [uid, other] : pods_) {
    const bool counts = uses_gpus(other) && nodes_.contains(other.node);
    used += counts && other.queue == pod.queue ? other.asks : 0;
  }
  if (used > quotas_.at(pod.queue).limit) find(pod.uid + " takes its queue past its limit");
  if (jobs_[pod.job].ever_created < pod.minimum) {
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
  const auto node = nodes_.find(pod.node);
  if (node == nodes_.end()) return;  // It vanished before weft could know.
  for (const int card : pod.cards) {
    int given = 0;
    for (const auto& [uid, other] : pods_) {
      if (other.node != pod.node || other.finished) continue;
      given +=
          static_cast<int>(std::ranges::count(other.cards, card)) * std::min(other.asks, kCard);
    }
    if (given > kCard || card >= node->second) {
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
  for (Preemption& each : preemptions_) {
    if (each.job == pod.job && !each.ended_at) add_node_to(each, pod.nominated_node);
  }
}

// A record is examined when it is first seen.
Auditor::Preemption& Auditor::preemption_of(const Pod& lead, const Record& record,
                                            Seconds known_until) {
  const auto known = std::ranges::find_if(preemptions_, [&](const Preemption& each) {
    return each.lead == lead.uid && each.record == record;
  });
  if (known != preemptions_.end()) return *known;
  examine_record(lead, record, known_until);
  Preemption& preemption = preemptions_.emplace_back(Preemption{lead.job, lead.uid, record});
  for (const auto& [node, amount] : record.capacity) add_node_to(preemption, node);
  return preemption;
}

// weft may not have learned yet of a node or a member that is already lost.
void Auditor::add_node_to(Preemption& preemption, const std::string& node) {
  if (!preemption.nodes.insert(node).second) return;
  if (lost_nodes_.contains(node)) {
    excuses_.grant(Excuse::lost_node, preemption.job, node, lost_nodes_.at(node));
  }
  if (const auto lost_at = jobs_[preemption.job].lost_member_at) {
    excuses_.grant(Excuse::lost_member, preemption.job, node, *lost_at);
  }
}

void Auditor::examine_record(const Pod& preemptor, const Record& record, Seconds known_until) {
  std::set<std::string> victim_jobs;
  for (const std::string& uid : record.victims) {
    if (recall(uid) == nullptr) return;  // It came and went while the watch was broken.
    const Pod& victim = *recall(uid);
    const bool is_reclaim = victim.queue != preemptor.queue;
    victim_jobs.insert(victim.job);
    if (!is_reclaim && victim.priority >= preemptor.priority) {
      find(uid + " is to go for " + preemptor.job + ", whose priority is no higher");
    }
    if (is_reclaim && exceeds_guarantee(preemptor, record, known_until)) {
      find(uid + " is to go for " + preemptor.job + ", which is past its queue's guarantee");
    }
  }
  for (const std::string& job : victim_jobs) {
    if (!is_needless(job, preemptor, record)) continue;
    const bool is_excused = may_be_needed_for_reservation(job, preemptor, record, known_until);
    excuse_or_find(is_excused ? std::optional(Excuse::beside_reservation) : std::nullopt,
                   job + " is a needless victim of " + preemptor.job);
  }
}

// The queue's use counts the pods that weft knew to be bound and that nothing is about to remove.
bool Auditor::exceeds_guarantee(const Pod& preemptor, const Record& record,
                                Seconds known_until) const {
  int used = total_of(record);
  for (const auto& [uid, pod] : pods_) {
    if (pod.queue != preemptor.queue || !uses_gpus(pod) || !nodes_.contains(pod.node)) continue;
    const auto names_it = [&, &uid = uid](const Preemption& each) {
      return each.ended_at.value_or(now_) >= known_until && each.record.victims.contains(uid);
    };
    const bool is_leaving = pod.terminating || evicted_.contains(uid) ||
                            record.victims.contains(uid) ||
                            std::ranges::any_of(preemptions_, names_it);
    if (!is_leaving && times_.at(uid).bound_at < known_until) used += pod.asks;
  }
  return used > quotas_.at(preemptor.queue).guarantee;
}

// A preemptor leaves the capacity of the head of the queue free, and may evict for both. The API
// server does not show a reservation, so any waiting job that may be ahead counts as its owner.
bool Auditor::may_be_needed_for_reservation(const std::string& job, const Pod& preemptor,
                                            const Record& record, Seconds known_until) const {
  if (!has_reservations_) return false;
  int reserved = 0;
  for (const auto& [uid, times] : times_) {
    const Pod& pod = *recall(uid);
    const bool waited = times.bound_at.value_or(times.gone_at.value_or(now_)) >= known_until;
    const bool may_be_ahead = pod.queue != preemptor.queue || pod.priority >= preemptor.priority ||
                              (pod.minimum > 1 && jobs_.at(pod.job).bound_at);
    if (waited && may_be_ahead && pod.job != preemptor.job) {
      reserved = std::max(reserved, pod.minimum * std::max(pod.asks, kCard));
    }
  }
  // A gang also gives up what is reserved for the members that it has lost.
  std::set<std::string> nodes = jobs_.at(job).nodes;
  for (const std::string& uid : record.victims) {
    if (recall(uid)->job == job) nodes.insert(recall(uid)->node);
  }
  return std::ranges::any_of(nodes, [&](const std::string& node) {
    if (!record.capacity.contains(node)) return false;
    Record for_both = record;
    for_both.capacity[node] += reserved;
    return !is_needless(job, preemptor, for_both);
  });
}

// The other victims alone would free all the capacity reserved, and all the quota. Free GPUs are
// left out of account, since weft may have promised those to pods that do not show it yet.
bool Auditor::is_needless(const std::string& job, const Pod& preemptor,
                          const Record& record) const {
  std::map<std::string, int> lacking = record.capacity;
  int quota_lacking = total_of(record);
  bool frees_quota = false;
  bool reclaims = false;  // Then its queue has to come down to its guarantee, however far.
  for (const std::string& uid : record.victims) {
    const Pod& victim = *recall(uid);
    const bool is_own = victim.queue == preemptor.queue;
    frees_quota = frees_quota || (victim.job == job && is_own);
    reclaims = reclaims || !is_own;
    if (victim.job == job) continue;
    if (victim.asks >= kCard) lacking[victim.node] -= victim.asks;  // Shares may lie on any cards.
    if (is_own) quota_lacking -= victim.asks;
  }
  return std::ranges::all_of(lacking, [](const auto& each) { return each.second <= 0; }) &&
         (!frees_quota || (quota_lacking <= 0 && !reclaims));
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
  return {static_cast<int>(known.pods.size()), count_running(known), is_owed};
}

void Auditor::recount(const Pod& member) {
  Job& job = jobs_[member.job];
  const int running = count_running(job);
  if (running == 0) {
    if (job.is_whole) job.stopped_at = now_;
    job.is_whole = job.has_run_whole = false;
    job.cut.clear();
    job.nodes.clear();
  }
  if (running > 0 && !job.is_whole && member.minimum > 1) job.short_at = now_;
  if (running < member.minimum) return;
  counts_.whole_gangs += !job.is_whole && member.minimum > 1 ? 1 : 0;
  job.is_whole = job.has_run_whole = true;
  job.cut.clear();
}

// Those that succeeded count toward the minimum, for as long as any other runs.
int Auditor::count_running(const Job& job) const {
  int running = 0;
  int finished = 0;
  for (const std::string& uid : job.pods) {
    const Pod& pod = pods_.at(uid);
    running += uses_gpus(pod) && !pod.terminating ? 1 : 0;
    finished += pod.finished ? 1 : 0;
  }
  return running == 0 ? 0 : running + finished;
}

void Auditor::find(const std::string& what) {
  findings_.push_back("at " + std::to_string(now_.count()) + " s: " + what);
}

}  // namespace audit
