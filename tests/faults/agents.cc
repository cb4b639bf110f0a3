#include "tests/faults/agents.h"

#include <algorithm>
#include <utility>

#include "placement/state/utilization.h"

namespace weft {

std::map<std::string, std::vector<std::string>> Agents::list_running_by_job() const {
  std::map<std::string, std::vector<std::string>> jobs;
  for (const auto& [uid, pod] : world_.pods()) {
    const bool runs = !pod.node.empty() && !pod.terminating && !pod.finished;
    if (runs && pod.ours) jobs[job_of(uid)].push_back(uid);
  }
  return jobs;
}

void Agents::act() {
  if (!policy_) return;
  note_overdue_jobs();
  if (one_in(random_, 8)) turn_a_job_idle();
  if (one_in(random_, 40)) turn_a_pod_busy();
  if (!one_in(random_, 60)) return;
  report(std::exchange(dead_, dead_.empty() ? pick_from(random_, world_.nodes()).first : ""));
  log_.note(dead_.empty() ? "every agent runs" : "the agent of " + dead_ + " dies");
}

void Agents::turn_a_job_idle() {
  const auto jobs = list_running_by_job();
  if (jobs.empty()) return;
  for (const std::string& uid : pick_from(random_, jobs).second) {
    if (!idle_since_.try_emplace(uid, world_.now()).second) continue;
    log_.note(uid + " turns idle");
    report(world_.pod(uid).node);
  }
}

// An agent that has written much lately tells of this only when it is asked.
void Agents::turn_a_pod_busy() {
  if (idle_since_.empty()) return;
  const std::string uid = pick_from(random_, idle_since_).first;
  idle_since_.erase(uid);
  log_.note(uid + " turns busy");
  if (world_.pods().contains(uid) && one_in(random_, 2)) report(world_.pod(uid).node);
}

void Agents::calm_down() {
  if (!policy_) return;
  note_overdue_jobs();
  dead_.clear();
  std::erase_if(idle_since_,
                [&](const auto& each) { return !rightly_evicted_.contains(each.first); });
  for (const auto& [name, node] : std::map(world_.nodes())) report(name);
}

void Agents::turn_all_busy() {
  idle_since_.clear();
  calm_down();
}

void Agents::delete_replacements() {
  for (const std::string& uid : std::exchange(replacements_, {})) {
    if (!world_.pods().contains(uid) || !world_.pod(uid).node.empty()) continue;
    audit_.auditor().see_deletion(uid);
    world_.terminate(uid);
  }
}

void Agents::report(const std::string& node) {
  if (node == dead_ || !world_.nodes().contains(node)) return;
  UtilizationReport measured{world_.now(), answers_[node]};
  for (const auto& [uid, since] : idle_since_) {
    if (world_.pods().contains(uid) && world_.pod(uid).node == node && !world_.pod(uid).finished) {
      measured.pods[uid].idle_since = since;
    }
  }
  NodeSpec spec = world_.nodes().at(node);
  spec.utilization = std::move(measured);
  world_.add(spec);
}

// weft takes a clock that differs by less than kClockTolerance for its own.
void Agents::note_overdue_jobs() {
  const Duration skew = std::clamp<Duration>(world_.skew, 0s, kClockTolerance);
  const auto is_overdue = [&](const std::string& uid) {
    const auto since = idle_since_.find(uid);
    return warned_.contains(uid) && since != idle_since_.end() &&
           world_.now() + skew >= since->second + policy_->after;
  };
  for (const auto& [job, uids] : list_running_by_job()) {
    if (!std::ranges::all_of(uids, is_overdue)) continue;
    const Time until = world_.now() + Utilization::kConfirmationLasts;
    for (const std::string& uid : uids) {
      evictable_until_[uid] = until;
      audit_.auditor().see_idle(uid, until.time_since_epoch());
    }
  }
}

void Agents::see_effect(const Effect& effect) {
  if (!policy_) return;
  if (const auto* request = std::get_if<UtilizationRequest>(&effect)) {
    if (request->node != dead_) answers_[request->node] = request->at;
    report(request->node);
  }
  if (const auto* event = std::get_if<Event>(&effect)) see_event(*event);
  const auto* write = std::get_if<PodWrite>(&effect);
  if (write == nullptr) return;
  note_overdue_jobs();
  const std::string& uid = write->pod.uid;
  if (std::holds_alternative<PodWrite::Evict>(write->action) &&
      world_.now() <= evictable_until_[uid]) {
    // The rest of a gang follows its first member, however long that takes.
    const std::vector<std::string> members = list_running_by_job()[job_of(uid)];
    rightly_evicted_.insert(members.begin(), members.end());
    rightly_evicted_.insert(uid);
  }
}

void Agents::see_event(const Event& event) {
  if (event.reason == "GpusIdle") warned_.insert(event.uid);
  if (event.reason == "ReplacesIdlePod") replacements_.insert(event.uid);
  if (event.reason != "EvictedAsIdle") return;
  ++examined_["evicted as idle"];
  if (!rightly_evicted_.contains(event.uid)) {
    report_(event.uid + " was evicted as idle, though its job was busy or had not been warned");
  }
}

}  // namespace weft
