// The GPU models of a scenario's nodes, named as queues' quotas name them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario.h"

namespace weft::sim {

inline constexpr std::string_view kProductLabel = "nvidia.com/gpu.product";

// Returns a clause for a message, such as `the nodes have "A100", "L4"`.
std::string describe_products(const std::set<std::string>& products);

// Turns a trace's `gpu_spec` into a rule on the nodes' product label.
class ModelMatcher {
 public:
  static constexpr std::size_t kMaxModelsOfJob = 32;
  static constexpr std::size_t kMaxModelsOfTrace = 1024;

  // Gives the product label to each node that states its model in another way. The scenario gets a
  // note for each model that matches no node.
  explicit ModelMatcher(Scenario& scenario);

  // `spec` is models joined by "|". Throws BadInput if it is over a limit.
  void restrict(std::string_view spec, Request& request);

 private:
  const std::vector<std::string>& find_products(const std::string& model);

  std::vector<std::string>& notes_;
  std::set<std::string> products_;
  std::set<std::string> amd_products_;
  std::map<std::string, std::vector<std::string>> matches_;  // By model.
};

}  // namespace weft::sim
