// A client's socket, with or without TLS. Every wait has a deadline, and every request has a size
// limit.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"

struct ssl_st;
struct ssl_ctx_st;

namespace weft {

class Connection {
 public:
  static constexpr std::size_t kMaxHeadBytes = 16U << 10;

  // The Connection does not close `socket`. `tls` is null for a plaintext connection.
  Connection(int socket, ssl_ctx_st* tls);

  // Sets the read deadline to `time` from now.
  void allow(Duration time);

  bool await_first_byte();

  enum class Head : std::uint8_t { whole, too_large, cut };
  // Buffers the request up to the end of its headers, and limits the rest of it to `body_bytes`.
  Head await_head(std::size_t body_bytes);

  // These return the number of bytes, and 0 on any failure.
  std::size_t read(std::span<char> into);
  std::size_t write(std::string_view bytes, Duration patience);

  bool has_hung_up() const;
  // Briefly reads and discards what the client is still sending. Otherwise closing the socket would
  // reset the connection, and the client would lose an error response that it has not read yet.
  void linger();

 private:
  bool fill();
  bool await(short event, Time deadline) const;
  bool may_retry(int result, short event, Time deadline) const;

  const int socket_;
  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  Time read_deadline_;
  std::string buffer_;
  std::size_t consumed_ = 0;  // How many bytes of `buffer_` have been read.
  std::size_t allowance_ = 0;
};

}  // namespace weft
