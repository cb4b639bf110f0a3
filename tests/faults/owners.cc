#include "tests/faults/owners.h"

namespace weft {

void Owners::act() {
  start_slow_pods();
  if (workload_.jobs().empty()) return;
  const Job& job = pick_from(random_, workload_.jobs()).second;
  if (!job.has_controller) return;
  if (job.is_suspended) {
    if (one_in(random_, 3)) resume(job);
  } else if (scenario_.has(Scenario::scaling) && one_in(random_, 12)) {
    scale(job, /*is_up=*/one_in(random_, 2));
  } else if (scenario_.has(Scenario::suspensions) && one_in(random_, 40)) {
    suspend(job);
  }
}

void Owners::resume_all() {
  for (const auto& [name, job] : workload_.jobs()) {
    if (job.is_suspended) resume(job);
  }
}

void Owners::scale(const Job& job, bool is_up) {
  const std::string state = workload_.count_running(job) > 0 ? "running" : "waiting";
  const std::string change = is_up ? "scaled up" : "scaled down";
  if (!workload_.scale(job.like.job, is_up)) return;
  log_.note(job.like.job + " has been " + change);
  ++examined_[change + " while " + state];
  if (!is_up) release_check_.watch(job.like.job);
}

void Owners::suspend(const Job& job) {
  log_.note(job.like.job + " is suspended");
  ++examined_[workload_.count_running(job) > 0 ? "suspended while running"
                                               : "suspended while waiting"];
  workload_.suspend(job.like.job);
  release_check_.watch(job.like.job);
}

void Owners::resume(const Job& job) {
  log_.note(job.like.job + " is resumed");
  ++examined_[job.completed > 0 ? "resumed with completions" : "resumed with no completions"];
  workload_.resume(job.like.job);
  release_check_.forget(job.like.job);
}

// Those that have not started when the faults stop never do.
void Owners::start_slow_pods() {
  for (const auto& [uid, pod] : world_.pods()) {
    if (pod.is_starting && !pod.node.empty() && !pod.terminating && one_in(random_, 100)) {
      world_.edit(uid, [](PodSpec& each) { each.is_starting = false; });
    }
  }
}

}  // namespace weft
