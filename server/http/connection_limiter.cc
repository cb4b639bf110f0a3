#include "server/http/connection_limiter.h"

#include <sys/socket.h>

namespace weft {

void ConnectionLimiter::expect_one() {
  const std::scoped_lock lock(mutex_);
  ++wanted_;
  make_room();
}

void ConnectionLimiter::take(int socket) {
  const std::scoped_lock lock(mutex_);
  if (count_ > 0) make_room();  // Never at its own cost, before it could say a word.
  idle_.insert(seated_[socket] = {false, ++clock_, socket});
  if (count_ == 0) make_room();
}

bool ConnectionLimiter::set_busy(int socket, bool is_busy) {
  const std::scoped_lock lock(mutex_);
  const auto seat = seated_.find(socket);
  if (seat == seated_.end()) return false;
  const bool was_busy = idle_.erase(seat->second) == 0;
  if (!is_busy) {
    idle_.insert(seat->second = {true, ++clock_, socket});
    make_room();
  }
  return was_busy;
}

void ConnectionLimiter::leave(int socket) {
  const std::scoped_lock lock(mutex_);
  if (const auto seat = seated_.extract(socket)) {
    idle_.erase(seat.mapped());
    --wanted_;
  }
}

void ConnectionLimiter::close() {
  const std::scoped_lock lock(mutex_);
  count_ = 0;
  make_room();
}

void ConnectionLimiter::make_room() {
  for (; wanted_ > count_ && !idle_.empty(); --wanted_) {
    const int socket = std::get<int>(idle_.extract(idle_.begin()).value());
    seated_.erase(socket);
    shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace weft
