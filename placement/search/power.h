// Power budgets: which nodes share one, and what is left of it.
#pragma once

#include <deque>

#include "placement/cluster/cluster.h"
#include "placement/cluster/networks.h"

namespace weft {

// One domain that has a budget.
struct Circuit {
  std::string name;  // "rack r7".
  std::int64_t watts = 0;
  std::vector<NodeId> nodes;
};

class PowerGrid {
 public:
  PowerGrid(const Cluster& cluster, Networks& networks) : cluster_(cluster), networks_(networks) {}

  // Those that the node is on. They last until the nodes or the settings change.
  std::span<const Circuit* const> circuits_of(NodeId node);

  // Of the GPUs that are claimed now.
  std::int64_t draw(const Circuit& circuit) const;

  // Budgets that apply to nothing, and GPUs under a budget whose power is not known.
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
