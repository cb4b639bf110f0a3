// Everything that weft does to jobs so that they live, or end, by its decisions. Thread-safe.
#pragma once

#include <thread>

#include "placement/model/effects.h"
#include "server/sync/job_suspension.h"
#include "server/sync/job_tracking.h"

namespace weft {

class JobEditor {
 public:
  // Evicts the pod, or with `is_dry_run` only asks whether that is allowed.
  using Evict = std::function<kube::Reply(bool is_dry_run)>;

  JobEditor(kube::Client& client, Metrics& metrics);

  // Prepares the pod's owner, and evicts the pod even if the API server refuses that preparation.
  // Returns the eviction's reply, or that of an earlier call that is worth trying again.
  kube::Reply evict(const PodRef& pod, const PodWrite::Evict& terms, const Evict& evict,
                    const std::stop_token& stop);

  // Call this with each of weft's pods that the watch shows.
  void observe(Json pod) { tracking_.observe(pod); }
  // Fails a Job's pending pod whose task has passed its runtime limit. The Job then gives that task
  // up by its own rules, and does not wait for ever.
  void fail_if_overrun(const PodSpec& pod);
  // Lets the owner of a Volcano PodGroup create its pods, as Volcano's scheduler would.
  void admit(const std::string& ns, const OwnerRef& group);

 private:
  kube::Reply mark_overrun(const std::string& ns, const OwnerRef& owner, const std::string& task,
                           const std::stop_token& stop);

  ObjectEditor editor_;
  PendingEdits pending_;
  JobTracking tracking_{editor_, pending_};
  JobSuspension suspension_{editor_, pending_};
  std::jthread thread_;  // It runs the pending edits.
};

// Whether evicting the pod would count against its job, if there were no JobEditor.
bool would_cost_a_retry(const PodSpec& pod);

}  // namespace weft
