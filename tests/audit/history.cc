#include "tests/audit/history.h"

#include <algorithm>

namespace audit {

Counts& Counts::operator+=(const Counts& more) {
  bindings += more.bindings;
  whole_gangs += more.whole_gangs;
  victims += more.victims;
  reclaimed += more.reclaimed;
  undone += more.undone;
  return *this;
}

const Pod* History::recall(const std::string& uid) const {
  if (pods.contains(uid)) return &pods.at(uid);
  return gone.contains(uid) ? &gone.at(uid) : nullptr;
}

// Those that succeeded count toward the minimum, for as long as any other runs.
Members History::list_running(const Job& job) const {
  Members running;
  for (const std::string& uid : job.pods) {
    const Pod& pod = pods.at(uid);
    if (pod.finished || (pod.uses_gpus() && !pod.terminating)) running.push_back(&pod);
  }
  return std::ranges::all_of(running, &Pod::finished) ? Members() : running;
}

int History::count_role_starts() const {
  int starts = 0;
  for (const auto& [name, job] : jobs) starts += job.roles.count_starts();
  return starts;
}

bool History::is_charged(const Pod& pod) const {
  return pod.uses_gpus() && !lost_nodes.contains(pod.node) && !clocks.may_be_stuck(pod, now);
}

bool History::was_idle(const std::string& uid, Seconds at) const {
  const auto until = idle_until.find(uid);
  return until != idle_until.end() && at <= until->second;
}

void History::find(const std::string& what) {
  findings.push_back("at " + std::to_string(now.count()) + " s: " + what);
}

void History::excuse_or_find(std::optional<Excuse> excuse, const std::string& what) {
  if (excuse) {
    excuses.count(*excuse);
  } else {
    find(what);
  }
}

}  // namespace audit
