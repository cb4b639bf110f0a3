// `weft serve`: all the parts, joined.
#pragma once

#include <stop_token>
#include <string>

#include "kube/config.h"
#include "server/http/http_server.h"

namespace weft {

struct ServiceOptions {
  kube::Config cluster;  // Its namespace is where the settings are.
  std::string scheduler_name;
  ListenAddress extender_address;
  ListenAddress metrics_address;
  ListenAddress grpc_address;
  TlsFiles tls;
  bool leader_elect = false;
  std::string advertised_host;  // Where the other replica reaches this one.
  std::string advertised_grpc;  // HOST:PORT, where people do. Default: that host.
  std::string pod_name;
};

// Serves until `stop`. Throws BadInput if it cannot start.
void serve(const ServiceOptions& options, const std::stop_token& stop);

}  // namespace weft
