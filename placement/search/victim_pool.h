// The candidates of one victim search, indexed by price and by node, and the slots that a node has
// for the gang's members.
#pragma once

#include "placement/search/shapes.h"
#include "placement/search/victim_marks.h"
#include "placement/search/victim_rules.h"

namespace weft {

class VictimPool {
 public:
  using Index = VictimMarks::Index;

  VictimPool(Admission& admission, const VictimAsk& ask);

  Admission& admission() const { return admission_; }
  Cluster& cluster() const { return admission_.cluster(); }
  const Network& network() const { return network_; }
  const VictimAsk& ask() const { return ask_; }
  const Amounts& demand() const { return demand_; }
  // The shapes that victims make capacity for.
  std::span<const Shape> shapes() const { return shapes_; }
  VictimRules& rules() { return rules_; }
  VictimMarks& marks() { return marks_; }

  const Candidate& operator[](Index index) const { return ask_.candidates[index]; }
  std::span<const Index> cheapest_first() const { return cheapest_first_; }
  // The candidates on each node, cheapest first.
  std::span<const std::vector<Index>> by_node() const { return by_node_; }
  bool is_cheaper(Index a, Index b) const {
    return std::tie((*this)[a].price, a) < std::tie((*this)[b].price, b);
  }
  Price price_of(std::span<const Index> some) const;

  bool is_under(QueueId queue, Index index) const;
  bool shares_a_quota(Index index) const;
  // Whether the gang would be within quota if every candidate were evicted.
  bool could_be_within_quota() const { return !best_headroom_.find_excess(demand_); }

  NodeId node_of(DomainId leaf) const { return static_cast<NodeId>(network_[leaf].host); }
  int slots_on(NodeId id, const Shape& shape) const;

 private:
  Admission& admission_;
  const Network network_;  // A copy, since the planner may rebuild its network during the search.
  const VictimAsk& ask_;
  std::vector<Shape> shapes_;
  VictimRules rules_;
  const Amounts demand_;
  // The headroom if every candidate that shares a quota with the gang were evicted.
  Headroom best_headroom_;
  VictimMarks marks_;
  std::vector<Index> cheapest_first_;
  std::vector<std::vector<Index>> by_node_;
};

}  // namespace weft
