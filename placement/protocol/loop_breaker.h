// Detects a rejected pod that kube-scheduler retries in a hot loop.
//
// weft's rejection message is constant, but kube-scheduler adds counts from its sample of the
// nodes. In a large mixed cluster those differ on each attempt, so kube-scheduler rewrites the
// pod's status, which triggers another attempt. Only an error makes it back off, which can delay
// the pod by up to 10 s once it is able to start.
#pragma once

#include <string>

#include "base/time.h"

namespace weft {

class LoopBreaker {
 public:
  // Call this each time the pod is rejected. Once a loop is detected, it keeps returning true.
  [[nodiscard]] bool is_looping(const std::string& version, Time now) {
    constexpr int kRewritesInARow = 6;
    if (rewrites_ >= kRewritesInARow) return true;
    rewrites_ = version != version_ && now < last_ + 1s ? rewrites_ + 1 : 0;
    version_ = version;
    last_ = now;
    return false;
  }

 private:
  std::string version_;
  Time last_;
  int rewrites_ = 0;
};

}  // namespace weft
