// Marks the nodes whose room is kept for someone against the cluster autoscaler's scale-down, to
// which they look idle, and unmarks them after.
#pragma once

#include <map>
#include <set>

#include "placement/cluster/node.h"
#include "placement/model/effects.h"

namespace weft {

class NodeMarks {
 public:
  // A node is marked once it is wanted at two reviews in a row. Most holds are over by then, and
  // each mark wakes every pod that waits.
  static constexpr Duration kReviewPeriod = 1s;

  void observe(const NodeSpec& node);
  void forget(const std::string& name) { marked_.erase(name); }

  std::vector<NodeMark> review(std::set<std::string> wanted, Time now);

  // Whether a review could do something even if the same nodes are wanted.
  bool is_unsettled() const { return is_unsettled_; }

 private:
  std::map<std::string, ScaleDownMark> marked_;
  std::set<std::string> wanted_;
  std::map<std::string, std::pair<bool, Time>> sent_;  // What was asked, and when to ask again.
  bool is_unsettled_ = false;
};

}  // namespace weft
