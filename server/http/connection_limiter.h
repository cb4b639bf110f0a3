// A limit on connections that slow or idle clients cannot exhaust. When a new connection exceeds
// the limit, a connection that is not being answered is shut down. Those that have never sent a
// request go first, and then those that have been idle longest. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

namespace weft {

class ConnectionLimiter {
 public:
  explicit ConnectionLimiter(std::size_t count) : count_(count) {}

  // Counts a connection that was just accepted. Its thread calls `take` once it starts.
  void expect_one();
  void take(int socket);
  // Returns whether the connection was busy before this call.
  bool set_busy(int socket, bool is_busy);
  // Must be called before the socket is closed.
  void leave(int socket);
  // From now on, every connection is shut down as soon as it is not busy.
  void close();

 private:
  using Place = std::tuple<bool /*has_asked*/, std::uint64_t /*since*/, int /*socket*/>;

  void shut_down_excess();

  std::mutex mutex_;  // Guards all below.
  std::size_t count_;
  std::size_t wanted_ = 0;  // Connections that were accepted and have not left or been shut down.
  std::map<int, Place> open_;
  std::set<Place> idle_;
  std::uint64_t clock_ = 0;
};

}  // namespace weft
