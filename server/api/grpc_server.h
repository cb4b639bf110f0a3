// The gRPC service of proto/weft.proto. Each replica authorizes its own callers, and the leader
// answers their queries.
#pragma once

#include <functional>
#include <memory>

#include "kube/client.h"
#include "server/api/metrics.h"
#include "server/http/http_server.h"

namespace weft {

class GrpcServer {
 public:
  struct Options {
    ListenAddress address;
    TlsFiles tls;  // Without TLS, callers are not authenticated and may see everything.
    kube::Config cluster;
    std::function<HttpReply(std::string_view method, std::string_view question)> answer;
  };

  // Starts listening, or throws BadInput.
  GrpcServer(Options options, Metrics& metrics);
  ~GrpcServer();
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;

  int port() const;

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace weft
