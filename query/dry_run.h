// A scheduler that nothing real depends on. Its writes are taken to succeed, but time stands still:
// no victim leaves, and no pod is bound.
#pragma once

#include "placement/scheduler.h"

namespace weft {

class DryRun {
 public:
  explicit DryRun(StateSnapshot state);

  // Pods that come now, and that kube-scheduler's own filters do not refuse.
  void add(std::vector<PodSpec> pods);

  Scheduler& scheduler() { return scheduler_; }
  Time now() const { return now_; }

 private:
  void settle();

  const Time now_;
  Scheduler scheduler_;
};

}  // namespace weft
