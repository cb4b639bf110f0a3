// `weft agent`: all the parts, joined.
#pragma once

#include <stop_token>

#include "agent/devices.h"
#include "kube/config.h"

namespace weft {

struct AgentOptions {
  kube::Config cluster;
  std::string node;
  AgentMode mode = AgentMode::discover;
  std::string kubelet_directory = "/var/lib/kubelet";
  HardwareOptions hardware;
  HandoverOptions handover;
};

// Runs until `stop`. Whatever it lacks, it logs and tries again.
void run_agent(const AgentOptions& options, const std::stop_token& stop);

}  // namespace weft
