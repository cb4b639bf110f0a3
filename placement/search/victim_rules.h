// What a gang's pod affinity, anti-affinity and spread rules mean for the choice of its victims.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "placement/search/shapes.h"
#include "placement/search/victim_ask.h"

namespace weft {

class VictimRules {
 public:
  using Index = std::size_t;  // An index into VictimAsk::candidates.

  // Every candidate must still be allocated.
  VictimRules(const Cluster& cluster, std::span<const Candidate> candidates,
              std::span<const Shape> shapes);

  bool empty() const { return rules_.empty(); }
  // Whether some rule counts the pod, or one of the candidate's pods.
  bool count(const Allocation& allocation) const;
  bool count(Index index) const { return !is_counted_.empty() && is_counted_[index]; }

  // Whether the candidate has the last pods of some domain that meet a member's affinity.
  bool is_needed(Index index) const;

  // Whether one of the candidate's pods is in the node's domain for some rule of the shape.
  bool shares_a_domain(Index index, const Shape& shape, NodeId node) const;

  // The candidates on other nodes of the same domain that keep the shape from the node, the
  // cheapest first.
  std::vector<Index> list_distant_blockers(const Shape& shape, NodeId node);

 private:
  using ByDomain = std::map<int, std::vector<Index>>;

  const ByDomain& group_by_domain(const std::shared_ptr<PodCounts>& counts);

  const Cluster& cluster_;
  const std::span<const Candidate> candidates_;
  std::vector<PodFilter::Rule> rules_;
  std::vector<bool> is_counted_;  // By candidate. It is empty if there are no rules.
  std::map<std::shared_ptr<PodCounts>, ByDomain> counted_by_;
};

}  // namespace weft
