// The order in which held pods must pass `filter`, for the few for which it matters.
//
// kube-scheduler checks a pod's affinity and spread constraints against the pods that it has
// already placed, and knows nothing of weft's holds. A pod whose place relies on an earlier hold
// would be rejected if it came first, so it waits until that pod has passed `filter` or lost its
// hold.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/state/pod.h"

namespace weft {

class HoldOrder {
 public:
  explicit HoldOrder(const Cluster& cluster) : cluster_(cluster) {}

  // Call this when the pod gets its hold.
  void add(Pod& pod);
  // Call this when the pod is no longer in the phase `held`. Returns the pods whose turn has come.
  std::vector<Pod*> remove(const Pod& pod);

  bool is_waiting(const Pod& pod) const;

 private:
  using Position = std::uint64_t;
  struct Hold {
    Pod* pod = nullptr;
    bool is_waiting = false;
    std::vector<Position> awaited_by;
  };
  using Holds = std::map<Position, Hold>;

  void await_an_earlier_hold(Holds::iterator hold);

  const Cluster& cluster_;
  Holds holds_;
  std::unordered_map<const Pod*, Holds::iterator> by_pod_;
  Position last_position_ = 0;
};

}  // namespace weft
