#include "server/http/connection.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/clock.h"

namespace weft {
namespace {

constexpr std::size_t kChunkBytes = 16U << 10;
constexpr Duration kLinger = 200ms;

}  // namespace

Connection::Connection(int socket, SSL_CTX* tls)
    : socket_(socket), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  if (tls == nullptr) return;
  if (!tls_) throw std::bad_alloc();
  SSL_set_fd(tls_.get(), socket);
  SSL_set_accept_state(tls_.get());  // The first read performs the handshake.
}

void Connection::allow(Duration time) { read_deadline_ = steady_now() + time; }

bool Connection::await_first_byte() { return consumed_ < buffer_.size() || fill(); }

Connection::Head Connection::await_head(std::size_t body_bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  std::size_t end = 0;
  while ((end = buffer_.find("\r\n\r\n")) == std::string::npos && buffer_.size() <= kMaxHeadBytes) {
    if (!fill()) return Head::cut;
  }
  if (end > kMaxHeadBytes) return Head::too_large;
  allowance_ = end + 4 + body_bytes;
  return Head::whole;
}

std::size_t Connection::read(std::span<char> into) {
  if (allowance_ == 0 || !await_first_byte()) return 0;
  const std::size_t size = buffer_.copy(into.data(), std::min(into.size(), allowance_), consumed_);
  consumed_ += size;
  allowance_ -= size;
  return size;
}

std::size_t Connection::write(std::string_view bytes, Duration patience) {
  const Time deadline = steady_now() + patience;
  const auto size = static_cast<int>(std::min(bytes.size(), 64 * kChunkBytes));
  while (size > 0) {
    ERR_clear_error();
    const auto sent =
        tls_ ? SSL_write(tls_.get(), bytes.data(), size)
             : send(socket_, bytes.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL);
    if (sent > 0) return static_cast<std::size_t>(sent);
    if (!may_retry(static_cast<int>(sent), POLLOUT, deadline)) break;
  }
  return 0;
}

// Polls the socket itself, because a TLS close_notify looks like ordinary data until it is read.
bool Connection::has_hung_up() const {
  pollfd watched{socket_, POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

void Connection::linger() {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  shutdown(socket_, SHUT_WR);
  allow(kLinger);
  std::array<char, kChunkBytes> ignored{};
  while (await(POLLIN, read_deadline_) && recv(socket_, ignored.data(), ignored.size(), 0) > 0) {
  }
}

bool Connection::fill() {
  if (consumed_ == buffer_.size()) buffer_.erase(0, std::exchange(consumed_, 0));
  std::array<char, kChunkBytes> chunk;  // NOLINT(*-member-init): only what was read is used.
  while (steady_now() < read_deadline_) {
    ERR_clear_error();
    const auto size = tls_ ? SSL_read(tls_.get(), chunk.data(), kChunkBytes)
                           : recv(socket_, chunk.data(), chunk.size(), 0);
    if (size > 0) {
      buffer_.append(chunk.data(), static_cast<std::size_t>(size));
      return true;
    }
    if (!may_retry(static_cast<int>(size), POLLIN, read_deadline_)) break;
  }
  return false;
}

// Called after a read or a write that transferred nothing. Waits until a retry might succeed, and
// returns false on an error or at the deadline.
bool Connection::may_retry(int result, short event, Time deadline) const {
  if (!tls_) return result < 0 && (errno == EAGAIN || errno == EINTR) && await(event, deadline);
  const int error = SSL_get_error(tls_.get(), result);
  return (error == SSL_ERROR_WANT_READ && await(POLLIN, deadline)) ||
         (error == SSL_ERROR_WANT_WRITE && await(POLLOUT, deadline));
}

bool Connection::await(short event, Time deadline) const {
  pollfd watched{socket_, event};
  for (Duration left; (left = deadline - steady_now()) > 0ms;) {
    if (poll(&watched, 1, static_cast<int>(left.count())) > 0) return true;
  }
  return false;
}

}  // namespace weft
