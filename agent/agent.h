// `weft agent`: all the parts, joined.
#pragma once

#include <stop_token>

#include "agent/hardware.h"
#include "kube/config.h"
#include "server/http/http_server.h"

namespace weft {

struct AgentOptions {
  kube::Config cluster;
  std::string node;
  std::string kubelet_directory = "/var/lib/kubelet";
  HardwareOptions hardware;
  Duration idle_after = 5min;
  std::optional<ListenAddress> metrics_address;
};

// Runs until `stop`. Whatever it lacks, it logs and tries again. It throws BadInput if only a
// new container could reach the driver.
void run_agent(const AgentOptions& options, const std::stop_token& stop);

}  // namespace weft
