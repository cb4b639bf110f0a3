// Keeps an eviction from costing a Job one of its retries. Thread-safe.
//
// The Job controller counts only the pods that have its tracking finalizer, and takes that off the
// pods that it deletes itself, as when a Job is suspended. weft does the same just before it
// evicts. Unlike a raised backoffLimit, that also spares the Job its back-off of up to ten minutes,
// works with backoffLimitPerIndex, and leaves the Job's spec alone. Unlike a suspension, it goes
// through the Eviction API, so disruption budgets hold.
//
// The same write annotates the pod. Whichever leader sees such a pod still running puts the
// finalizer back, so neither a refusal nor a crash loses the pod's result.
#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "placement/model/pod_spec.h"
#include "server/sync/object_editor.h"
#include "server/sync/pending_edits.h"

namespace weft {

class JobTracking {
 public:
  JobTracking(ObjectEditor& editor, PendingEdits& pending) : editor_(editor), pending_(pending) {}

  // Returns the reply to `evict`, or to an earlier call that is worth trying again.
  kube::Reply evict_untracked(const PodRef& pod, const std::function<kube::Reply()>& evict,
                              const std::stop_token& stop);

  // Call this with each of weft's pods that the watch shows.
  void observe(Json pod);

 private:
  void set_being_evicted(const std::string& path, bool is_so);
  std::optional<kube::Reply> restore(const std::string& path, const std::stop_token& stop);

  ObjectEditor& editor_;
  PendingEdits& pending_;
  std::mutex mutex_;
  std::set<std::string> being_evicted_;  // The pods' paths.
};

}  // namespace weft
