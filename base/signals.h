#pragma once

#include <stop_token>
#include <thread>

namespace weft {

// Turns SIGINT, SIGTERM and SIGHUP into a stop request, and ignores SIGPIPE. Make it before any
// other thread, so that they all inherit the blocked signals.
class Interruption {
 public:
  Interruption();

  std::stop_token token() const { return interrupted_.get_token(); }
  void wait() const;

 private:
  std::stop_source interrupted_;
  std::jthread listener_;
};

}  // namespace weft
