// Notices a refused pod that kube-scheduler retries in a hot loop.
//
// weft's sentence is fixed, but kube-scheduler adds counts from its sample of the nodes. In a large
// mixed cluster those differ each time, so it rewrites the pod's status, which wakes the pod again.
// Only an error makes it back off, at the price of up to 10 s when the pod can start at last.
#pragma once

#include <string>

#include "base/time.h"

namespace weft {

class LoopBreaker {
 public:
  // For each refusal. True from when the loop is seen.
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
