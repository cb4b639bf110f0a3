// A planner's cluster that is kept 80% full: pods end at random whenever it reaches that share.
#pragma once

#include <random>
#include <utility>
#include <vector>

#include "placement/search/planner.h"

namespace weft {

class SteadyLoad {
 public:
  // The caller draws its requests from `random` too, which must outlive this object.
  explicit SteadyLoad(std::mt19937& random) : random_(random) {}

  // The node has 8 GPUs.
  void add(NodeSpec node) { nodes_.push_back(cluster_.upsert_node(std::move(node))); }

  // Fills the nodes at random rather than by the planner, which would leave few nodes worth
  // scoring.
  void fill(const auto& next_request) {
    while (!is_full()) {
      const Request request = next_request();
      planner_.observe(request);
      place({.request = &request, .only = std::span(&nodes_[random_() % nodes_.size()], 1)});
    }
  }

  void end_pods_while_full() {
    while (is_full()) {
      std::swap(running_[random_() % running_.size()], running_.back());
      cluster_.release(running_.back());
      used_ -= running_.back().resources.gpus;
      running_.pop_back();
    }
  }

  void observe(const Request& request) { planner_.observe(request); }

  void place(const Ask& ask) {
    if (const auto placed = planner_.place({.members = {ask}})) {
      used_ += running_.emplace_back(placed->front()).resources.gpus;
    }
  }

  const std::vector<NodeId>& nodes() const { return nodes_; }

 private:
  bool is_full() const { return used_ * 10 >= std::ssize(nodes_) * 8 * 8; }

  std::mt19937& random_;
  Cluster cluster_;
  Planner planner_{cluster_};
  std::vector<NodeId> nodes_;
  std::vector<Allocation> running_;
  std::int64_t used_ = 0;
};

}  // namespace weft
