// The free capacity as kube-scheduler sees it, which includes what weft holds but has not
// nominated.
//
// kube-scheduler does not say, other than in prose, why its own filters rejected a pod. If it saw
// capacity for the pod all the while, the reason is one that weft cannot cure.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "placement/state/state.h"

namespace weft {

class VisibleCapacity {
 public:
  using Holders = std::map<std::uint64_t, Pod*>;

  VisibleCapacity(State& state, const Holders& holders) : state_(state), holders_(holders) {}

  // Whether kube-scheduler counts the pod's allocation, or may have been told of it.
  static bool is_visible(const Pod& pod, Time now);

  // Call this when kube-scheduler may come to see more capacity on the node.
  void note_gain(NodeId node, Time now);

  // Whether some node, or else `only`, has had capacity for the pod from `since` until now.
  bool has_lasted(const Pod& pod, Time since, Time now, std::optional<NodeId> only = {});

 private:
  State& state_;
  const Holders& holders_;
  std::vector<Time> gained_at_;  // By node.
};

}  // namespace weft
