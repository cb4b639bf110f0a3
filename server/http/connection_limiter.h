// A limit on connections that slow or idle callers cannot use up. When a newcomer finds no seat, a
// connection that is not being answered is cut for it: first one that has never sent a request, and
// of those the one that has sat longest. Safe from any thread.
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

  // A connection was accepted. It takes its seat once it has a thread.
  void expect_one();
  void take(int socket);
  // Returns whether it was busy.
  bool set_busy(int socket, bool is_busy);
  // Before the socket is closed.
  void leave(int socket);
  // From now on, every connection is cut as soon as it is not busy.
  void close();

 private:
  using Place = std::tuple<bool /*has_asked*/, std::uint64_t /*since*/, int /*socket*/>;

  void make_room();

  std::mutex mutex_;  // Guards all below.
  std::size_t count_;
  std::size_t wanted_ = 0;  // By those expected or seated, and not cut.
  std::map<int, Place> seated_;
  std::set<Place> idle_;
  std::uint64_t clock_ = 0;
};

}  // namespace weft
