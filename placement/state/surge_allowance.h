// A rolling update may exceed its queue's guarantee by its surge, within the queue's limit. So
// while this object exists, that many replicas of the service's other versions count only toward
// limits.
#pragma once

#include <vector>

#include "placement/state/state.h"

namespace weft {

class [[nodiscard]] SurgeAllowance {
 public:
  SurgeAllowance(const State& state, Accounts& accounts, const Gang& gang);
  ~SurgeAllowance();
  SurgeAllowance(const SurgeAllowance&) = delete;
  SurgeAllowance& operator=(const SurgeAllowance&) = delete;

 private:
  Accounts& accounts_;
  std::vector<Charge> waived_;
};

}  // namespace weft
