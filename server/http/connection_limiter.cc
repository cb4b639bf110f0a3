#include "server/http/connection_limiter.h"

#include <sys/socket.h>

namespace weft {

void ConnectionLimiter::expect_one() {
  const std::scoped_lock lock(mutex_);
  ++wanted_;
  shut_down_excess();
}

void ConnectionLimiter::take(int socket) {
  const std::scoped_lock lock(mutex_);
  // This runs before the insertion, so a new connection is not shut down before it can send a
  // request.
  if (count_ > 0) shut_down_excess();
  idle_.insert(open_[socket] = {false, ++clock_, socket});
  if (count_ == 0) shut_down_excess();
}

bool ConnectionLimiter::set_busy(int socket, bool is_busy) {
  const std::scoped_lock lock(mutex_);
  const auto entry = open_.find(socket);
  if (entry == open_.end()) return false;
  const bool was_busy = idle_.erase(entry->second) == 0;
  if (!is_busy) {
    idle_.insert(entry->second = {true, ++clock_, socket});
    shut_down_excess();
  }
  return was_busy;
}

void ConnectionLimiter::leave(int socket) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = open_.extract(socket)) {
    idle_.erase(entry.mapped());
    --wanted_;
  }
}

void ConnectionLimiter::close() {
  const std::scoped_lock lock(mutex_);
  count_ = 0;
  shut_down_excess();
}

void ConnectionLimiter::shut_down_excess() {
  for (; wanted_ > count_ && !idle_.empty(); --wanted_) {
    const int socket = std::get<int>(idle_.extract(idle_.begin()).value());
    open_.erase(socket);
    shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace weft
