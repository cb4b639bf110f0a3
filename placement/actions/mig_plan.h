// Plans MIG reconfiguration: which idle nodes should get other MIG instances, or whole GPUs again,
// to fit the waiting pods.
#pragma once

#include "placement/model/effects.h"
#include "placement/state/accounting.h"

namespace weft {

// How long a node stays closed to GPU pods while weft waits for it to advertise a requested MIG
// layout.
inline constexpr Duration kReconfigureTimeout = 10min;

// A layout that has failed on a node is not tried on any node of that GPU model for this long.
inline constexpr Duration kLayoutFailureLasts = 24h;

// Identical pods that need capacity at the same time.
struct Want {
  const Request* request = nullptr;
  int count = 0;
};

// Serves `wants` in order. Nodes that are already being reconfigured are counted toward them first.
std::vector<MigReconfigure> plan_mig_layouts(const Cluster& cluster, const Accounting& accounting,
                                             std::span<const Want> wants, Time now);

// Restores the previous layouts of the idle nodes on which a change has failed.
std::vector<MigReconfigure> plan_mig_restores(const Cluster& cluster, const Accounting& accounting,
                                              Time now);

}  // namespace weft
