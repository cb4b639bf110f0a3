#include "server/http/http_server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <latch>
#include <thread>

#include "demo/control_plane.h"
#include "kube/client.h"
#include "tests/support/certificates.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

HttpServer::Options echo_options() {
  return {.address = {"127.0.0.1", 0},
          .gets = {{"/fail", [](auto) -> HttpReply { throw std::runtime_error("secret"); }}},
          .posts = {{"/echo",
                     [](std::string_view body) { return HttpReply{.body = std::string(body)}; }}},
          .max_body_bytes = 10};
}

int open_and_send(int port, const std::string& request) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  EXPECT_EQ(write(fd, request.data(), request.size()), std::ssize(request));
  return fd;
}

// Returns all that the server sends until it closes the connection.
std::string exchange(int port, const std::string& request) {
  const int fd = open_and_send(port, request);
  std::string reply;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(fd, buffer.data(), buffer.size())) > 0;) {
    reply.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(fd);
  return reply;
}

TEST(HttpServer, RefusesAndHangsUp) {
  const HttpServer server(echo_options());
  const std::string smuggled = "POST /echo HTTP/1.1\r\nContent-Length: 6\r\n\r\nsecret";
  const std::map<std::string, std::string> requests = {
      {"POST /none HTTP/1.1\r\nContent-Length: 49\r\n\r\n", "404"},
      {"PUT /echo HTTP/1.1\r\n\r\n", "405"},
      {"POST /echo HTTP/1.1\r\n\r\n", "411"},
      {"POST /echo HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", "413"},
      {"POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 49\r\n\r\n", "413"},
      {"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nB\r\n12345678901\r\n", "413"},
      {"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "400"},
      {"POST /echo HTTP/1.1\r\nContent-Length: 1\r\nContent-Type: multipart/form-data; "
       "boundary=x\r\n\r\n",
       "415"},
      {"GET /" + std::string(20'000, 'x'), "431"},
      {"GET /fail HTTP/1.1\r\n" + replaced(std::string(4'000, 'x'), "x", "a: b\r\n"), "431"},
      {"not HTTP\r\n\r\n", "400"},
      {"GET /fail HTTP/1.1\r\n\r\n", "500"}};
  for (const auto& [request, status] : requests) {
    const std::string reply = exchange(server.port(), request + smuggled);
    EXPECT_EQ(reply.substr(0, 12), "HTTP/1.1 " + status) << request.substr(0, 80);
    EXPECT_FALSE(mentions(reply, "secret")) << request.substr(0, 80);
  }
}

TEST(HttpServer, WaitsForTheBodyAfter100Continue) {
  const HttpServer server(echo_options());
  const int fd = open_and_send(server.port(),
                               "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\n"
                               "Content-Length: 5\r\nConnection: close\r\n\r\n");
  const auto receive = [&](std::size_t most) {
    std::string bytes(most, '\0');
    const ssize_t size = recv(fd, bytes.data(), most, MSG_WAITALL);
    return bytes.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  };
  const std::string go_on = "HTTP/1.1 100 Continue\r\n\r\n";
  EXPECT_EQ(receive(go_on.size()), go_on);
  EXPECT_EQ(send(fd, "hello", 5, MSG_NOSIGNAL), 5);
  const std::string reply = receive(4096);
  EXPECT_TRUE(reply.starts_with("HTTP/1.1 200") && reply.ends_with("hello")) << reply;
  close(fd);
}

TEST(HttpServer, FinishesAReplyAfterItStopsAccepting) {
  std::latch has_arrived(1);
  std::latch has_stopped(1);
  const auto wait = [&](auto) {
    has_arrived.count_down();
    has_stopped.wait();
    return HttpReply{.late_body = [](const auto&) { return "late"; }};
  };
  HttpServer server({.address = {"127.0.0.1", 0}, .gets = {{"/wait", wait}}});
  const std::jthread caller([&] {
    EXPECT_TRUE(mentions(exchange(server.port(), "GET /wait HTTP/1.1\r\n\r\n"), "\r\nlate\r\n"));
  });
  has_arrived.wait();
  server.stop_accepting();
  has_stopped.count_down();
}

TEST(HttpServer, ServesManyWaitingCallsAtOnce) {
  constexpr int kCalls = 200;
  std::latch all_here(kCalls);
  const auto wait = [&](auto) {
    all_here.arrive_and_wait();
    return HttpReply{};
  };
  const HttpServer server(
      {.address = {"127.0.0.1", 0}, .gets = {{"/wait", wait}}, .max_connections = kCalls});
  std::array<std::jthread, kCalls> authorizer;
  for (std::jthread& caller : authorizer) {
    caller = std::jthread([&] {
      EXPECT_TRUE(mentions(
          exchange(server.port(), "GET /wait HTTP/1.1\r\nConnection: close\r\n\r\n"), "200 OK"));
    });
  }
}

// Each kind of client would occupy a connection for 10 s or more, which is longer than the probe
// waits.
TEST(HttpServer, IsNotStalledBySlowOrIdleCallers) {
  HttpServer::Options options = echo_options();
  options.max_connections = 4;
  options.gets["/large"] = [](auto) { return HttpReply{.body = std::string(16U << 20, 'x')}; };
  const HttpServer server(options);
  const std::map<std::string, std::string> authorizer = {
      {"silent", ""},
      {"slow with its headers", "POST /echo HTTP/1.1\r\nContent-"},
      {"slow with its body", "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\n1"},
      {"slow after 100 Continue",
       "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n"},
      {"idle", "POST /echo HTTP/1.1\r\nContent-Length: 1\r\n\r\n1"},
      {"slow to read", "GET /large HTTP/1.1\r\n\r\n"}};
  for (const auto& [kind, request] : authorizer) {
    std::array<int, 40> sockets{};
    for (int& socket : sockets) socket = open_and_send(server.port(), request);
    kube::Call probe = kube::Call::post("/echo", "hello");
    probe.timeout = 9s;
    EXPECT_EQ(kube::Client({.server = {fmt::format("http://127.0.0.1:{}", server.port())}})
                  .send(probe)
                  .body,
              "hello")
        << kind;
    for (const int socket : sockets) close(socket);
  }
}

TEST(HttpServer, NoticesAnOrderlyHangUpUnderTls) {
  const TempDirectory directory;
  const Certificate own(directory, "server");
  std::atomic<bool> is_waiting = false;
  std::atomic<bool> has_noticed = false;
  const auto wait = [&](const std::function<bool()>& caller_is_there) {
    is_waiting = true;
    has_noticed = sim::wait_until([&] { return !caller_is_there(); }, 20s);
    return std::string();
  };
  {
    const HttpServer server(
        {.address = {"127.0.0.1", 0},
         .tls = {own.file, own.key_file},
         .gets = {{"/wait", [&](auto) { return HttpReply{.late_body = wait}; }}}});
    std::ignore = kube::Client({.server = {fmt::format("https://127.0.0.1:{}", server.port()),
                                           {.file = own.file}}})
                      .send({.path = "/wait", .goes_on = [&] { return !is_waiting; }});
  }
  EXPECT_TRUE(has_noticed);
}

TEST(HttpServer, SharesNoPort) {
  const HttpServer first(echo_options());
  EXPECT_TRUE(mentions(
      refusal_of([&] { const HttpServer second({.address = {"127.0.0.1", first.port()}}); }),
      "already in use"));
}

TEST(HttpServer, AdmitsOnlyCallersThatItsAuthoritySigned) {
  const TempDirectory directory;
  const Certificate own(directory, "server");
  const Certificate known(directory, "known");
  HttpServer::Options options = echo_options();
  options.tls = {own.file, known.key_file};
  EXPECT_TRUE(mentions(refusal_of([&] { const HttpServer server(options); }),
                       "are not a certificate and its key"));

  options.tls = {own.file, own.key_file, known.file};
  const HttpServer server(options);
  const auto echo_as = [&](const std::string& file, const std::string& key_file) {
    return kube::Client(
               {.server = {fmt::format("https://127.0.0.1:{}", server.port()), {.file = own.file}},
                .user = {.certificate = {.file = file}, .key = {.file = key_file}}})
        .send(kube::Call::post("/echo", "hello"))
        .body;
  };
  EXPECT_EQ(echo_as(known.file, known.key_file), "hello");
  EXPECT_EQ(echo_as(own.file, own.key_file), "");
  EXPECT_EQ(echo_as("", ""), "");
}

}  // namespace
}  // namespace weft
