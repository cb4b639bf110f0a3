// A real control plane and kubelet, with `weft serve` and `weft agent`. NVML stands in.
// scripts/in-namespaces must have started the test.
#pragma once

#include <optional>

#include "base/json_writer.h"
#include "demo/control_plane.h"
#include "demo/live_cluster.h"
#include "placement/cluster/node.h"
#include "tests/support/checks.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {

using sim::Manifest;

inline constexpr const char* kRuntimeSocket = "/run/runtime.sock";

class RealKubelet : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void start_kubelet();
  void start_agent(const std::string& mode, const std::vector<std::string>& flags = {});
  NodeSpec await_node(const std::function<bool(const NodeSpec&)>& done);
  sim::PodStatuses await_running(std::size_t count);
  void remove_all_pods();

  StandInGpus gpus_;
  std::optional<sim::ControlPlane> plane_;
  std::optional<sim::LiveCluster> stage_;
  std::optional<Process> kubelet_;
  std::optional<Process> agent_;
};

}  // namespace weft
