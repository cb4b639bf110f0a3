// Keeps capacity that is reserved for one gang from the others, while they are planned.
//
// Reserved capacity is partly free and partly covered by pods that will leave in time. Only the
// uncovered part is withheld: the reservations on each node, less what those pods will give up.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "placement/cluster/node_bits.h"
#include "placement/state/accounting.h"

namespace weft {

// Reserved allocations that fall due together.
struct ReservedCapacity {
  std::vector<std::span<const Allocation>> allocations;
  std::function<bool(const Pod&)> is_covered_by;
};

using WithheldByNode = std::map<NodeId, Allocation>;

// Some nodes, or all of them if it is absent.
using NodeFilter = std::optional<NodeBits>;

// `reserved` is in the order in which it falls due.
WithheldByNode find_uncovered(const Cluster& cluster, const Accounting& accounting,
                              std::span<const ReservedCapacity> reserved, const NodeFilter& only);

class WithheldCapacity {
 public:
  explicit WithheldCapacity(Cluster& cluster) : cluster_(cluster) {}

  // Changes only the nodes that differ, so that the planner's caches of the others stay valid.
  void set(WithheldByNode withheld);
  // The pods that the reservations are for, as allocations of no capacity.
  void set_expected_pods(std::vector<Allocation> pods);

 private:
  Cluster& cluster_;
  WithheldByNode withheld_;
  std::vector<Allocation> expected_pods_;
};

}  // namespace weft
