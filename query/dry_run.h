// A copy of the scheduler for what-if queries. Its writes succeed in memory, but its clock does not
// advance, so no victim terminates and no pod is bound.
#pragma once

#include "placement/in_memory_api.h"

namespace weft {

class DryRun {
 public:
  explicit DryRun(StateSnapshot state);

  // Creates the pods now, and assumes that kube-scheduler's own filters accept them.
  void add(std::vector<PodSpec> pods);

  Scheduler& scheduler() { return scheduler_; }
  Time now() const { return now_; }

 private:
  void settle();

  const Time now_;
  Scheduler scheduler_;
  InMemoryApi api_{scheduler_};
};

}  // namespace weft
