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
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "kube/http.h"
#include "placement/model/pod_spec.h"

namespace weft {

class JobTracking {
 public:
  using Send = std::function<kube::Reply(const kube::Call&, const std::stop_token&)>;
  // Evicts the pod, if it still has that resourceVersion or if that is empty.
  using Evict = std::function<kube::Reply(const std::string& version)>;

  explicit JobTracking(Send send) : send_(std::move(send)) {}

  // Returns the eviction's reply, or that of an earlier call that is worth trying again.
  kube::Reply evict_untracked(const PodRef& pod, const Evict& evict, const std::stop_token& stop);

  // Call these with what the watch shows.
  void observe(Json pod);
  void forget(const std::string& uid);
  // Puts the finalizer back on the pods that were not evicted after all.
  void restore_all(const std::stop_token& stop);

 private:
  struct Untracked {
    std::string path;
    std::string version;
  };

  kube::Reply untrack_and_evict(const PodRef& pod, const Evict& evict, const std::stop_token& stop);

  const Send send_;
  std::mutex mutex_;                            // Guards all below.
  std::map<std::string, Untracked> untracked_;  // By UID.
  std::set<std::string> being_evicted_;
};

}  // namespace weft
