#include "tests/faults/release_check.h"

#include "tests/faults/scheduler_view.h"

namespace weft {
namespace {

// weft has acted on a change this long after its watch has shown it, even if it has just started.
constexpr Duration kTimeToRelease = 3s;

}  // namespace

void ReleaseCheck::see_change(const std::string& uid) {
  const auto entry = jobs_.find(job_of(uid));
  if (entry == jobs_.end()) return;
  entry->second.changed_at = world_.now();
  entry->second.is_examined = false;
}

void ReleaseCheck::see_crash() {
  for (auto& [name, watched] : jobs_) {
    if (world_.saved_until() <= watched.changed_at + kTimeToRelease) {
      watched.excused_until = world_.now() + world_.settings.restart_hold;
    }
    watched.changed_at = world_.now();
    watched.is_examined = false;
  }
}

void ReleaseCheck::examine() {
  for (auto& [name, watched] : jobs_) {
    if (watched.is_examined || world_.shown_until() <= watched.changed_at + kTimeToRelease) {
      continue;
    }
    watched.is_examined = true;
    const auto job = workload_.jobs().find(name);
    if (job != workload_.jobs().end()) examine(job->second, watched);
  }
}

void ReleaseCheck::examine(const Job& job, const Watched& watched) {
  const std::string& name = job.like.job;
  const ReservedFor reserved = view_reserved_for(world_.scheduler(), name);
  if (!job.is_suspended) {
    ++examined_["examined after being scaled down"];
    // The members that are being evicted may have their new places already.
    const int lacking = workload_.count_lacking(job);
    if (reserved.members > lacking && !reserved.has_victims) {
      report_(name + " keeps GPUs reserved for members that it does not need");
    }
    return;
  }
  ++examined_["examined while suspended"];
  if (reserved.members == 0 && !reserved.has_others) return;
  if (!reserved.has_others && world_.now() <= watched.excused_until) {
    audit_.auditor().count_excuse(audit::Excuse::unsaved_suspension);
  } else {
    report_(name + " keeps GPUs reserved while it is suspended");
  }
}

}  // namespace weft
