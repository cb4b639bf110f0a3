// A caller's socket, plain or under TLS. Every wait on it has a deadline, and every request a size.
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

  // It does not close `socket`. `tls` is null for none.
  Connection(int socket, ssl_ctx_st* tls);

  // After this much more time, reads fail.
  void allow(Duration time);

  bool await_first_byte();

  enum class Head : std::uint8_t { whole, too_large, cut };
  // Reads ahead to the end of the headers. The request may then have `body_bytes` more.
  Head await_head(std::size_t body_bytes);

  // These return the number of bytes, and 0 on any failure.
  std::size_t read(std::span<char> into);
  std::size_t write(std::string_view bytes, Duration patience);

  bool has_hung_up() const;
  // Takes in what the caller is still sending, briefly. Else the close would reset the connection,
  // and the caller would lose a refusal that it has not read yet.
  void linger();

 private:
  bool fill();
  bool await(short event, Time deadline) const;
  bool may_retry(int result, short event, Time deadline) const;

  const int socket_;
  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  Time read_deadline_;
  std::string buffer_;
  std::size_t consumed_ = 0;  // Of the buffer.
  std::size_t allowance_ = 0;
};

}  // namespace weft
