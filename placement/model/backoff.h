// A wait after a failure, which doubles while the failures go on.
#pragma once

#include "base/time.h"

namespace weft {

class Backoff {
 public:
  struct Policy {
    Duration first;
    Duration longest;
  };

  Backoff() = default;
  // A wait that began before a restart or a snapshot.
  explicit Backoff(Time until) : until_(until) {}

  // Starts a wait and doubles the next one.
  void fail(Policy policy, Time now) {
    wait(policy, now);
    escalate();
  }
  // These are the two halves of `fail`, for failures that come in bursts and count once.
  void wait(Policy policy, Time now) {
    until_ = now + backoff(failures_, policy.first, policy.longest);
  }
  void escalate() { ++failures_; }

  // Makes the next wait the shortest again.
  void succeed() { failures_ = 0; }

  bool is_waiting(Time now) const { return now < until_; }
  Time until() const { return until_; }

 private:
  Time until_;
  int failures_ = 0;
};

}  // namespace weft
