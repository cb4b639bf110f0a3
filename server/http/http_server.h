// A small HTTP server built on cpp-httplib, which replaces that library's unsafe defaults.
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
  // If set, this produces the body after the headers are sent, and `body` is unused. It may block,
  // and can check meanwhile whether the client is still connected. It is called exactly once.
  std::function<std::string(const std::function<bool()>& caller_is_there)> late_body;
  // If set, this is sent without a copy, and `body` is unused.
  std::shared_ptr<const std::string> shared_body;
};

class HttpServer {
 public:
  // A handler receives the request's body. It runs on the connection's own thread, and may block.
  using Handler = std::function<HttpReply(std::string_view body)>;

  struct Options {
    ListenAddress address;
    TlsFiles tls;
    std::map<std::string, Handler> gets;  // By path.
    std::map<std::string, Handler> posts;
    std::size_t max_body_bytes = 0;
    // ConnectionLimiter chooses which connection to shut down when there are more.
    std::size_t max_connections = 64;
    // For a server that browsers use: it refuses a request unless the Host header is a loopback
    // address, and the Origin header, if there is one, is that same address.
    bool is_same_origin_only = false;
    std::multimap<std::string, std::string> reply_headers;  // Every reply has them.
  };

  // Starts listening, or throws BadInput.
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
