// Disables one autoscaler's scale-down for nodes with held or reserved capacity, which look
// idle to the autoscaler, and enables it again afterwards.
#pragma once

#include <map>
#include <set>

#include "placement/cluster/node.h"
#include "placement/model/effects.h"

namespace weft {

class NodeMarks {
 public:
  // A node is marked only once two consecutive reviews want it marked. Most holds have ended by
  // then, and each mark makes kube-scheduler retry every pending pod.
  static constexpr Duration kReviewPeriod = 1s;

  explicit NodeMarks(Downscaler autoscaler) : autoscaler_(autoscaler) {}

  void observe(const std::string& node, ScaleDownMark mark);
  void forget(const std::string& name) { marked_.erase(name); }

  std::vector<NodeMark> review(std::set<std::string> wanted, Time now);

  // Whether another review could produce writes even if the same nodes are wanted.
  bool is_unsettled() const { return is_unsettled_; }

 private:
  const Downscaler autoscaler_;
  std::map<std::string, ScaleDownMark> marked_;
  std::set<std::string> wanted_;
  // For each node, the mark that was requested and when to request it again.
  std::map<std::string, std::pair<bool, Time>> sent_;
  bool is_unsettled_ = false;
};

}  // namespace weft
