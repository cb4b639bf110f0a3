#include "server/http/http_server.h"

#include <arpa/inet.h>
#include <httplib.h>

#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "codec/k8s/extender.h"
#include "server/http/connection.h"
#include "server/http/connection_limiter.h"

namespace weft {
namespace {

constexpr int kBacklog = 4096;
// The time allowed for a new connection to begin a request, and for a request's headers to arrive.
constexpr Duration kHeadTime = 10s;
// The time allowed for a request's body to arrive, and for each blocked write of a reply.
constexpr Duration kBodyTime = 30s;
// This is longer than Go's idle timeout of 90 s, so kube-scheduler closes first and never sends
// into a closing connection.
constexpr Duration kIdleTime = 2min;
// The bytes allowed for a chunked body's framing, on top of the body's limit.
constexpr std::size_t kFramingBytes = 64U << 10;

// One request and its reply, as the library sees them.
class Exchange : public httplib::Stream {
 public:
  Exchange(Connection& connection, ConnectionLimiter& limiter, int socket)
      : connection_(connection), limiter_(limiter), socket_(socket) {}

  ssize_t read(char* data, std::size_t size) override {
    const std::size_t count = connection_.read({data, size});
    return count > 0 ? static_cast<ssize_t>(count) : -1;
  }
  ssize_t write(const char* data, std::size_t size) override {
    if (size == 0) return 0;
    std::size_t count = connection_.write({data, size}, 0s);
    if (count == 0) {
      // A client that is slow to read counts as idle, so the limiter may shut it down.
      const bool was_busy = limiter_.set_busy(socket_, false);
      count = connection_.write({data, size}, kBodyTime);
      limiter_.set_busy(socket_, was_busy);
    }
    return count > 0 ? static_cast<ssize_t>(count) : -1;
  }
  bool is_readable() const override { return true; }
  bool is_writable() const override { return !connection_.has_hung_up(); }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }

 private:
  Connection& connection_;
  ConnectionLimiter& limiter_;
  const int socket_;
};

// The library parses and routes one request at a time, through the call that it offers to
// subclasses. Its own accept loop is not used, since that bounds neither the size of the headers
// nor the time that a caller may take.
struct Router : httplib::Server {
  using httplib::Server::process_request;
};

void send(httplib::Response& response, const HttpReply& reply) {
  response.status = reply.status;
  if (reply.shared_body) {
    response.set_content_provider(
        reply.shared_body->size(), reply.content_type,
        [body = reply.shared_body](std::size_t from, std::size_t size, httplib::DataSink& sink) {
          return sink.write(body->data() + from, size);
        });
    return;
  }
  if (!reply.late_body) {
    response.set_content(reply.body, reply.content_type);
    return;
  }
  // Only a content provider can see the socket. The library skips it if the caller has already
  // gone.
  const auto pending = std::make_shared<decltype(reply.late_body)>(reply.late_body);
  const auto provide = [pending](std::size_t, httplib::DataSink& sink) {
    const std::string body = std::exchange(*pending, nullptr)(sink.is_writable);
    sink.write(body.data(), body.size());
    sink.done();
    return true;
  };
  response.set_chunked_content_provider(reply.content_type, provide, [pending](bool) {
    if (*pending) (*pending)([] { return false; });
  });
}

// An unread body would be parsed as the next request, so the connection must close. The library
// closes it only when a content provider fails.
void refuse_and_close(httplib::Response& response, int status, std::string_view why) {
  const HttpReply reply{status, encode_error(why)};
  response.status = status;
  response.set_header("Connection", "close");
  response.set_content_provider(
      reply.body.size(), reply.content_type,
      [body = reply.body](std::size_t, std::size_t, httplib::DataSink& sink) {
        sink.write(body.data(), body.size());
        return false;
      });
}

// A page of another site can have its own name resolve to loopback, but its requests then carry
// that name as their Host. Any port passes, so that the server can be reached through a tunnel.
bool is_same_origin(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host) {
    return false;
  }
  const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
  try {
    return ListenAddress::parse(has_port ? host : host + ":80").is_loopback();
  } catch (const BadInput&) {
    return false;
  }
}

}  // namespace

ListenAddress ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) throw BadInput("{} is not ADDRESS:PORT", quote(text));
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host.empty() ? "0.0.0.0" : std::string(host), static_cast<int>(*port)};
}

bool ListenAddress::is_loopback() const {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == 127;
  return host == "localhost" || host == "::1";
}

std::string ListenAddress::to_string() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

class HttpServer::Running {
 public:
  explicit Running(Options options)
      : options_(std::move(options)),
        limiter_(options_.max_connections),
        threads_(options_.max_connections) {
    if (!options_.tls.certificate.empty()) {
      tls_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
      certificates_.emplace(options_.tls).serve(*tls_);
    }
    router_.set_tcp_nodelay(true);
    router_.set_keep_alive_max_count(1'000'000);
    router_.set_keep_alive_timeout(kIdleTime / 1s);
    router_.set_default_headers({options_.reply_headers.begin(), options_.reply_headers.end()});
    add_routes();
    bind();
    acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_until(stop); });
  }
  ~Running() {
    stop();
    acceptor_.join();
    close(listener_);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  int port() const { return port_; }
  void stop() {
    if (acceptor_.request_stop()) shutdown(listener_, SHUT_RDWR);  // This ends a waiting accept4.
  }

 private:
  // Each connection occupies a thread, and a call to bind may wait for a long time, so threads are
  // started on demand.
  void accept_until(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const int socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
      if (socket < 0) {
        sleep_for(1ms);  // The process may be out of file descriptors for now.
        continue;
      }
      limiter_.expect_one();
      threads_.submit([this, socket](const std::stop_token&) { serve_connection(socket); });
    }
    limiter_.close();
    threads_.drain(1min);
  }

  void serve_connection(int socket) {
    limiter_.take(socket);
    Connection connection(socket, tls_.get());
    connection.allow(kHeadTime);
    while (connection.await_first_byte() && serve_request(connection, socket)) {
      limiter_.set_busy(socket, false);
      connection.allow(kIdleTime);
    }
    connection.linger();
    limiter_.leave(socket);
    close(socket);
  }

  // Returns whether to wait for another request.
  bool serve_request(Connection& connection, int socket) {
    connection.allow(kHeadTime);
    const Connection::Head head = connection.await_head(options_.max_body_bytes + kFramingBytes);
    if (head == Connection::Head::too_large) {
      const std::string why = encode_error(
          fmt::format("the headers are over the limit of {} bytes", Connection::kMaxHeadBytes));
      connection.write(fmt::format("HTTP/1.1 431 Request Header Fields Too Large\r\n"
                                   "Connection: close\r\nContent-Length: {}\r\n\r\n{}",
                                   why.size(), why),
                       kHeadTime);
    }
    if (head != Connection::Head::whole) return false;
    connection.allow(kBodyTime);
    Exchange exchange(connection, limiter_, socket);
    bool is_last = false;
    bool is_parsed = false;
    const auto prepare = [&](httplib::Request& request) {
      is_parsed = true;
      // This is the only field that can carry the socket to a handler.
      request.remote_port = socket;
      // The library would answer "100 Continue" and so ask for a body that is then refused.
      if (request.has_header("Expect") && screen(request).first != 200) {
        request.headers.erase("Expect");
      }
    };
    return router_.process_request(exchange, /*close_connection=*/false, is_last, prepare) &&
           is_parsed && !is_last;
  }

  // Marks the request's connection as busy until its reply ends, so the limiter does not shut it
  // down.
  void protect(const httplib::Request& request) { limiter_.set_busy(request.remote_port, true); }

  void bind() {
    // Replace the library's default, SO_REUSEPORT, with which a second weft would silently share
    // the port.
    router_.set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
      listener_ = socket;
    });
    const auto& [host, port] = options_.address;
    errno = 0;
    port_ = port == 0 ? router_.bind_to_any_port(host) : port;
    if (port_ < 0 || (port != 0 && !router_.bind_to_port(host, port))) {
      throw BadInput("cannot listen on {}:{}: {}", host, port,
                     errno != 0 ? std::generic_category().message(errno) : "no such address");
    }
    listen(listener_, kBacklog);
  }

  void add_routes() {
    using Handled = httplib::Server::HandlerResponse;
    router_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          const auto [status, why] = screen(request);
          if (status == 200) return Handled::Unhandled;
          refuse_and_close(response, status, why);
          return Handled::Handled;
        });
    router_.set_exception_handler(
        [](const auto& request, httplib::Response& response, std::exception_ptr thrown) {
          try {
            std::rethrow_exception(std::move(thrown));
          } catch (const std::exception& error) {
            log::error("a request failed", {{"path", request.path}, {"error", error.what()}});
          }
          refuse_and_close(response, 500, "internal error");
        });
    for (const auto& route : options_.gets) {
      router_.Get(route.first, [this, &route](const auto& request, httplib::Response& response) {
        protect(request);
        send(response, route.second(""));
      });
    }
    for (const auto& route : options_.posts) {
      router_.Post(route.first, [this, &route](const auto& request, httplib::Response& response,
                                               const httplib::ContentReader& read) {
        serve_post(route.second, request, read, response);
      });
    }
  }

  // Checks a request before its body is read. Returns 200, or the status and message that reject
  // it.
  std::pair<int, std::string> screen(const httplib::Request& request) const {
    if (options_.is_same_origin_only && !is_same_origin(request)) {
      return {403, "only this server's own pages are answered, at a loopback address"};
    }
    const bool is_post = options_.posts.contains(request.path);
    if (!is_post && !options_.gets.contains(request.path)) return {404, "no such path"};
    const bool is_read = request.method == "GET" || request.method == "HEAD";
    if (is_post ? request.method != "POST" : !is_read) {
      return {405, is_post ? "use POST" : "use GET"};
    }
    if (request.has_header("Range")) return {400, "ranges are not served"};
    if (request.is_multipart_form_data()) return {415, "send JSON"};
    if (is_post && !request.has_header("Content-Length") &&
        !request.has_header("Transfer-Encoding")) {
      return {411, "the request has no body"};
    }
    if (request.get_header_value<std::uint64_t>("Content-Length") > options_.max_body_bytes) {
      return {413, too_large()};
    }
    return {200, ""};
  }

  // The size is counted here too, as a chunked or compressed body does not state it.
  void serve_post(const Handler& handler, const httplib::Request& request,
                  const httplib::ContentReader& read, httplib::Response& response) {
    std::string body;
    const bool whole = read([&](const char* data, std::size_t size) {
      return body.append(data, size).size() <= options_.max_body_bytes;
    });
    if (body.size() > options_.max_body_bytes) {
      refuse_and_close(response, 413, too_large());
    } else if (!whole) {
      refuse_and_close(response, 400, "the body is cut or wrongly encoded");
    } else {
      protect(request);
      send(response, handler(body));
    }
  }

  std::string too_large() const {
    return fmt::format("the body is over the limit of {} bytes", options_.max_body_bytes);
  }

  const Options options_;
  Router router_;
  ConnectionLimiter limiter_;
  std::optional<Certificates> certificates_;
  std::shared_ptr<SSL_CTX> tls_;
  socket_t listener_ = -1;
  int port_ = 0;
  // Declared after everything that its jobs use, so that it is destroyed first.
  WorkerPool threads_;
  std::jthread acceptor_;
};

HttpServer::HttpServer(Options options) : running_(std::make_unique<Running>(std::move(options))) {}
HttpServer::~HttpServer() = default;

int HttpServer::port() const { return running_->port(); }
void HttpServer::stop_accepting() { running_->stop(); }

}  // namespace weft
