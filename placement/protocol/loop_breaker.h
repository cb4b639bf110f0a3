// Detects a rejected pod that kube-scheduler retries in a hot loop.
//
// weft's rejection is constant, and mostly names every node. Where it does not, kube-scheduler adds
// counts from its sample of the nodes. If those differ on each attempt, it rewrites the pod's
// status, which triggers another attempt. Only an error makes it back off, which can delay the pod
// by up to 10 s once it is able to start.
#pragma once

#include <string>

#include "base/time.h"

namespace weft {

class LoopBreaker {
 public:
  // Once a loop is detected, this stays true.
  bool is_looping() const { return rewrites_ >= kRewritesInARow; }

  void note_rejection(const std::string& version, Time now) {
    if (is_looping()) return;
    rewrites_ = version != version_ && now < last_ + 1s ? rewrites_ + 1 : 0;
    version_ = version;
    last_ = now;
  }

 private:
  static constexpr int kRewritesInARow = 6;

  std::string version_;
  Time last_;
  int rewrites_ = 0;
};

}  // namespace weft
