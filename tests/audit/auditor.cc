#include "tests/audit/auditor.h"

#include <algorithm>
#include <utility>

namespace audit {
namespace {

bool takes_room(const Pod& pod) { return !pod.node.empty() && !pod.finished; }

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
  excuse_preemptions();
}

void Auditor::see(const Pod& pod) {
  const auto [entry, fresh] = pods_.try_emplace(pod.uid);
  const Pod before = std::exchange(entry->second, pod);
  Job& job = jobs_[pod.job];
  job.pods.insert(pod.uid);
  job.ever_created += fresh ? 1 : 0;
  const bool is_newly_bound = before.node.empty() && !pod.node.empty();
  if (is_newly_bound) examine_binding(pod);
  if (pod.claim && pod.claim != before.claim) examine_claim(pod, *pod.claim);
  if (before.claim && !pod.claim) withdraw(*before.claim);
  recount(pod);
  if (!is_newly_bound) return;
  // A member that is lost just as the last is bound was lost to a whole gang.
  const auto is_bound = [&](const std::string& uid) { return !pods_.at(uid).node.empty(); };
  if (++job.bindings >= pod.minimum ||
      (job.may_be_cut_late && std::ranges::count_if(job.pods, is_bound) >= pod.minimum)) {
    job.is_whole = true;
  }
}

void Auditor::see_gone(const std::string& uid) {
  auto entry = pods_.extract(uid);
  if (!entry) return;
  const Pod& pod = gone_.insert(std::move(entry)).position->second;
  Job& job = jobs_[pod.job];
  job.pods.erase(uid);
  if (pod.claim) withdraw(*pod.claim);
  job.is_owed = false;
  job.excused_at = now_;
  // The claim is the only record of whom weft was evicting, should it crash now.
  for (auto& [name, other] : jobs_) other.is_spared |= pod.claim && other.cut_for == pod.job;
  recount(pod);
}

void Auditor::see_eviction(const std::string& uid, bool knows_the_cause) {
  if (!pods_.contains(uid) || !evicted_.insert(uid).second) return;
  const Pod& pod = pods_.at(uid);
  Job& job = jobs_[pod.job];
  if (const auto sentence = sentences_.find(uid); sentence != sentences_.end()) {
    ++counts_.victims;
    counts_.reclaimed += sentence->second.is_reclaim ? 1 : 0;
    Job& claimant = jobs_[job.cut_for = sentence->second.claimant];
    const auto waits = [&](const std::string& member) { return pods_.at(member).node.empty(); };
    // One that has a runtime may be going because that is up.
    claimant.is_owed = (claimant.is_owed || !pod.has_runtime) && !claimant.pods.empty() &&
                       std::ranges::all_of(claimant.pods, waits) &&
                       !is_recent(claimant.excused_at) && !is_recent(excused_at_);
  } else if (!pod.has_runtime && knows_the_cause) {
    ++counts_.undone;
    const bool is_of_no_use = !job.has_run_whole || is_recent(job.short_at) || job.was_cut;
    if (pod.minimum == 1 || !is_of_no_use) find(uid + " was evicted for no one");
  }
  job.bindings = 0;
  job.was_cut = job.was_cut || !pod.has_runtime || sentences_.contains(uid);
  job.is_spared = is_recent(excused_at_) || is_recent(jobs_[job.cut_for].excused_at);
}

void Auditor::excuse_preemptions() {
  excused_at_ = now_;
  for (auto& [name, job] : jobs_) {
    job.is_owed = false;
    job.is_spared = job.was_cut;
  }
}

void Auditor::expect_settled() {
  for (const auto& [name, job] : jobs_) {
    if (job.is_owed) find("pods were evicted for " + name + ", and it did not start");
    const int running = count_running(job);
    if (running == 0 || running >= pods_.at(*job.pods.begin()).minimum) continue;
    if (!job.is_whole && !job.is_start_excused) find(name + " is left started in part");
    if (job.is_whole && job.was_cut && !job.is_spared) find(name + " is left evicted in part");
  }
  for (const auto& [uid, pod] : pods_) {
    if (pod.claim && !pod.finished) find(uid + " is left with a claim on room");
  }
}

void Auditor::examine_binding(const Pod& pod) {
  ++counts_.bindings;
  examine_cards(pod);
  int used = 0;
  for (const auto& [uid, other] : pods_) {
    const bool counts = takes_room(other) && nodes_.contains(other.node);
    used += counts && other.queue == pod.queue ? other.asks : 0;
  }
  if (used > quotas_.at(pod.queue).limit) find(pod.uid + " takes its queue past its limit");
  Job& job = jobs_[pod.job];
  if (job.ever_created < pod.minimum) find(pod.uid + " was bound before its gang existed");
  job.is_owed = false;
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

void Auditor::examine_claim(const Pod& claimant, const Claim& claim) {
  std::set<std::string> victim_jobs;
  for (const std::string& uid : claim.victims) {
    if (recall(uid) == nullptr) return;  // It came and went while the watch was broken.
    const Pod& victim = *recall(uid);
    const bool is_reclaim = victim.queue != claimant.queue;
    sentences_[uid] = {claimant.job, is_reclaim};
    victim_jobs.insert(victim.job);
    if (!is_reclaim && victim.priority >= claimant.priority) {
      find(uid + " is to go for " + claimant.job + ", whose priority is no higher");
    }
    if (is_reclaim && claimant.asks > quotas_.at(claimant.queue).guarantee) {
      find(uid + " is to go for " + claimant.job + ", which is past its queue's guarantee");
    }
  }
  if (jobs_[claimant.job].clears_for_two) return;
  for (const std::string& job : victim_jobs) {
    if (is_needless(job, claimant, claim)) find(job + " is a needless victim of " + claimant.job);
  }
}

// From here on, a victim that has a runtime is evicted because that is up.
void Auditor::withdraw(const Claim& claim) {
  for (const std::string& uid : claim.victims) {
    if (recall(uid) != nullptr && recall(uid)->has_runtime) sentences_.erase(uid);
  }
}

// The other victims alone would free all the room claimed, and all the quota. Free GPUs are left
// out of account, since weft may have promised those to pods that do not show it yet.
bool Auditor::is_needless(const std::string& job, const Pod& claimant, const Claim& claim) const {
  std::map<std::string, int> lacking = claim.room;
  int quota_lacking = 0;
  for (const auto& [node, amount] : claim.room) quota_lacking += amount;
  bool frees_quota = false;
  bool reclaims = false;  // Then its queue has to come down to its guarantee, however far.
  for (const std::string& uid : claim.victims) {
    const Pod& victim = *recall(uid);
    const bool is_own = victim.queue == claimant.queue;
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
  return {static_cast<int>(known.pods.size()), count_running(known), known.is_owed};
}

void Auditor::recount(const Pod& member) {
  Job& job = jobs_[member.job];
  const int running = count_running(job);
  if (running == 0) job.is_whole = job.has_run_whole = job.was_cut = false;
  if (running > 0 && !job.is_whole && member.minimum > 1) job.short_at = now_;
  if (running < member.minimum) return;
  counts_.whole_gangs += !job.is_whole && member.minimum > 1 ? 1 : 0;
  job.is_whole = job.has_run_whole = true;
  job.was_cut = false;
}

// Those that succeeded count toward the minimum, for as long as any other runs.
int Auditor::count_running(const Job& job) const {
  int running = 0;
  int finished = 0;
  for (const std::string& uid : job.pods) {
    const Pod& pod = pods_.at(uid);
    running += takes_room(pod) && !pod.terminating ? 1 : 0;
    finished += pod.finished ? 1 : 0;
  }
  return running == 0 ? 0 : running + finished;
}

bool Auditor::is_recent(const std::optional<Seconds>& moment) const {
  return moment && now_ - *moment <= kLongestWrite;
}

void Auditor::find(const std::string& what) {
  findings_.push_back("at " + std::to_string(now_.count()) + " s: " + what);
}

}  // namespace audit
