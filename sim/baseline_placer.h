// Places a job for a baseline policy, one pod at a time, by giving each node a score. It uses
// weft's check of whether a pod fits, but ignores GPU topology, the network, quotas and the request
// mix.
#pragma once

#include <optional>
#include <vector>

#include "sim/policies.h"

namespace weft::sim {

class BaselinePlacer {
 public:
  BaselinePlacer(const Scenario& scenario, Policy policy);

  // Allocates capacity for every member, or changes nothing.
  [[nodiscard]] std::optional<std::vector<Allocation>> place(const Job& job);
  bool could_place(const Job& job);
  void release(const Allocation& allocation);

  const Cluster& cluster() const { return cluster_; }

 private:
  // Each node's free capacity is kept in a flat array, so that most nodes are ruled out cheaply.
  struct Free {
    std::int64_t gpu_parts = 0;
    std::int64_t cpu_milli = 0;
    std::int64_t memory_bytes = 0;
    std::int64_t whole_gpus = 0;
  };

  std::optional<NodeId> choose_node(const Request& request, std::int64_t gpu_parts) const;
  double score(const Free& left) const;
  Allocation choose_cards(NodeId id, const Request& request) const;
  void measure(NodeId id);

  Policy policy_;
  Cluster cluster_;
  std::vector<Free> free_;
  Free largest_{.gpu_parts = 1, .cpu_milli = 1};
};

}  // namespace weft::sim
