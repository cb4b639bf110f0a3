// A small HTTP server on cpp-httplib, with that library's unsafe defaults put right.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "server/http/tls.h"

namespace weft {

struct ListenAddress {
  std::string host;
  int port = 0;

  // Reads "127.0.0.1:8888", "[::1]:8888" or ":8888", or throws BadInput.
  static ListenAddress parse(std::string_view text);
  bool is_loopback() const;
  bool is_any() const { return host == "0.0.0.0" || host == "::"; }
  std::string to_string() const;
};

struct HttpReply {
  int status = 200;
  std::string body;
  // With the charset, cpp-httplib leaves a reply uncompressed.
  std::string content_type = "application/json; charset=utf-8";
  // If set, this gives the body instead, once the headers are out. It may block, and can ask
  // meanwhile whether the caller is still there. It is called exactly once.
  std::function<std::string(const std::function<bool()>& caller_is_there)> late_body;
};

class HttpServer {
 public:
  // Gets the request's body, on the connection's own thread, and may block.
  using Handler = std::function<HttpReply(std::string_view body)>;

  struct Options {
    ListenAddress address;
    TlsFiles tls;
    std::map<std::string, Handler> gets;  // By path.
    std::map<std::string, Handler> posts;
    std::size_t max_body_bytes = 0;
    std::size_t max_connections =
        64;  // server/http/connection_limiter.h says who gives way to further ones.
  };

  // Listens from now on, or throws BadInput.
  explicit HttpServer(Options options);
  // Waits for the handlers that are running.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // The port in use, which differs from the one asked for when that was 0.
  int port() const;
  void stop_accepting();

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace weft
