// `weft serve`: wires the servers, leader election and the scheduler together.
#pragma once

#include <stop_token>
#include <string>

#include "kube/config.h"
#include "server/history_options.h"
#include "server/http/http_server.h"

namespace weft {

struct ServiceOptions {
  kube::Config cluster;  // Its namespace holds the settings ConfigMaps.
  std::string scheduler_name;
  bool edits_jobs = true;
  HistoryOptions history;
  ListenAddress extender_address;
  ListenAddress metrics_address;
  ListenAddress grpc_address;
  TlsFiles tls;
  bool leader_elect = false;
  std::string advertised_host;  // The host at which other replicas reach this one.
  // The HOST:PORT at which clients reach gRPC. It defaults to the gRPC listen address, or to
  // `advertised_host` if gRPC listens on every address.
  std::string advertised_grpc;
  std::string pod_name;
};

// Serves until `stop`. Throws BadInput if it cannot start.
void serve(const ServiceOptions& options, const std::stop_token& stop);

}  // namespace weft
