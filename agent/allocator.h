// Acts as the node's device plugin: one for each resource, for as long as the kubelet listens.
#pragma once

#include "agent/agent.h"
#include "agent/kubelet.h"
#include "agent/node_api.h"

namespace weft {

class Allocator {
 public:
  Allocator(const AgentOptions& options, NodeApi& api, const Hardware& hardware)
      : options_(options),
        directory_(std::filesystem::path(options.kubelet_directory) / "device-plugins"),
        api_(api),
        hardware_(hardware) {}

  void run(const std::stop_token& stop);

 private:
  void follow_hardware();
  void connect();
  Handover admit(const std::string& resource, std::span<const std::string> ids) const;
  NodeView look() const;

  const AgentOptions& options_;
  const std::filesystem::path directory_;
  NodeApi& api_;
  const Hardware& hardware_;
  std::shared_ptr<const Inventory> offered_;
  Offers offers_;
  std::map<std::string, DevicePlugin> plugins_;
};

}  // namespace weft
