// Sums, for each queue and those under it, the guaranteed quota of the pods that are leaving. So
// the cost of finding a gang's grounds for eviction does not grow with their number.
#pragma once

#include <map>

#include "placement/state/state.h"

namespace weft {

class LeavingQuota {
 public:
  explicit LeavingQuota(const Accounting& accounting) : accounting_(accounting) {}

  // Afterwards, the use of that queue and of its ancestors is what it will be without those pods.
  void refund_along_path(QueueId queue, Time now, Statement& view);

 private:
  struct Tree {
    std::uint64_t revision = 0;
    Time as_of = kNever;
    std::map<QueueId, Amounts> sums;
  };

  const Accounting& accounting_;
  std::map<QueueId, Tree> by_top_;
  std::vector<Charge> refunds_;
};

}  // namespace weft
