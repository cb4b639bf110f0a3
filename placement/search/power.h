// Power budgets: which nodes share each budget, and how much of it is in use.
#pragma once

#include <deque>

#include "placement/cluster/cluster.h"
#include "placement/cluster/networks.h"

namespace weft {

// One network domain that has a power budget.
struct Circuit {
  std::string name;  // For example, "rack r7".
  std::int64_t watts = 0;
  std::vector<NodeId> nodes;
};

class PowerGrid {
 public:
  PowerGrid(const Cluster& cluster, Networks& networks) : cluster_(cluster), networks_(networks) {}

  // The circuits that contain the node. They are valid until the nodes or the settings change.
  std::span<const Circuit* const> circuits_of(NodeId node);

  // The power in watts of the circuit's currently allocated GPUs.
  std::int64_t draw(const Circuit& circuit) const;

  // Warnings about budgets that apply to no domain, and about GPUs of unknown power under a budget.
  const std::vector<std::string>& problems();

 private:
  void refresh();
  void add_level(const std::string& level);

  const Cluster& cluster_;
  Networks& networks_;
  Stamp built_at_ = 0;
  std::deque<Circuit> circuits_;
  std::vector<std::vector<const Circuit*>> by_node_;
  std::vector<std::string> problems_;
};

}  // namespace weft
