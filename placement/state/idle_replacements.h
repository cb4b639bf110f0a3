// Recognizes the pods that controllers create in place of those that were evicted as idle. Such a
// pod would take its GPUs straight back. So it may not preempt, and it backs off if the eviction
// was for no waiting gang.
#pragma once

#include <map>
#include <string>

#include "placement/state/outbox.h"
#include "placement/state/snapshot.h"
#include "placement/state/state.h"

namespace weft {

class IdleReplacements {
 public:
  IdleReplacements(State& state, Outbox& outbox) : state_(state), outbox_(outbox) {}

  // Call this for each pod that has been evicted as idle.
  void expect_for(const Pod& victim, Time now);
  // Call this for each pending pod that is new.
  void recognize(const PodSpec& spec, Time now);
  bool contains(const std::string& uid) const { return log_.contains(uid); }
  // Call this whenever a pod has joined the queue.
  void apply_backoff(Pod& pod, Time now) const;
  // The pod has been bound, or has gone.
  void forget(const std::string& uid) { log_.erase(uid); }

  const IdleReplacementLog& log() const { return log_; }
  void restore(const IdleReplacementLog& log, Time now);

 private:
  struct Expected {
    int count = 0;
    Time until;
    Time backoff_ends_at;
  };

  State& state_;
  Outbox& outbox_;
  std::map<std::string, Expected> expected_;  // By the owner's UID.
  IdleReplacementLog log_;
};

}  // namespace weft
