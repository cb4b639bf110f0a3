#include "base/clock.h"

#include <condition_variable>
#include <mutex>

namespace weft {

Time steady_now() {
  static const Time wall_start = wall_now();
  static const auto steady_start = std::chrono::steady_clock::now();
  return wall_start + std::chrono::floor<Duration>(std::chrono::steady_clock::now() - steady_start);
}

Time wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

bool sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace weft
