// Notices the changes that may meet a waiting pod's affinity or spread rules without freeing any
// capacity: another pod's arrival, new labels on a pod or a namespace, and a pod's termination.
#pragma once

#include <unordered_set>
#include <utility>

#include "placement/cluster/pod_index.h"
#include "placement/state/pod.h"

namespace weft {

class RuleWaiters {
 public:
  explicit RuleWaiters(const PodIndex& index) : index_(index) {}

  // Call this when the pod's profile or allocation changes.
  void update(const Pod& pod);
  void remove(const Pod& pod) { pods_.erase(&pod); }

  // These are about pods that are on nodes.
  void note_arrival(const PodProfile& other);
  void note_change(const PodProfile& before, const PodProfile& after);
  void note_namespace_change();

  // Whether there was such a change since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  const PodIndex& index_;
  std::unordered_set<const Pod*> pods_;  // The pods that have required rules and no allocation.
  bool has_changed_ = false;
};

}  // namespace weft
