#pragma once

#include <stop_token>

#include "base/time.h"

namespace weft {

// The wall time at the first call plus the steady time since, so that deadlines ride out a clock
// that is stepped.
Time steady_now();

// For times that other machines read or wrote.
Time wall_now();

// False if the sleep was cut short by `stop`.
bool sleep_for(Duration duration, const std::stop_token& stop = {});

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace weft
