// Which idle nodes to cut into other MIG instances, or make whole again, for the pods that wait.
#pragma once

#include "placement/model/effects.h"
#include "placement/state/accounting.h"

namespace weft {

// How long a node is closed for a cut that it does not show.
inline constexpr Duration kReconfigureTimeout = 10min;

// Like pods that need room together.
struct Want {
  const Request* request = nullptr;
  int count = 0;
};

// The wants are served in order. Nodes that are being cut count toward them first.
std::vector<MigReconfigure> plan_mig_layouts(const Cluster& cluster, const Accounting& accounting,
                                             std::span<const Want> wants, Time now);

}  // namespace weft
