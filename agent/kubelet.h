// The kubelet's two gRPC interfaces. gRPC's headers are slow to compile, and stay out of this one.
#pragma once

#include <filesystem>
#include <functional>

#include "agent/choice.h"

namespace weft {

// Throws BadInput if the kubelet does not answer.
KubeletPods list_kubelet_pods(const std::filesystem::path& kubelet_directory);

// Serves one resource on a socket of its own.
class DevicePlugin {
 public:
  // They are called on gRPC's threads. What they throw fails the pod, with that text.
  struct Callbacks {
    std::function<std::vector<std::string>(const DeviceQuestion&)> choose;
    std::function<Handover(const std::string& resource, std::span<const std::string> ids)>
        hand_over;
  };

  // Listens, and registers with the kubelet. Throws BadInput if either fails.
  DevicePlugin(const std::filesystem::path& directory, const std::string& resource,
               std::vector<OfferedDevice> devices, Callbacks callbacks);
  ~DevicePlugin();
  DevicePlugin(const DevicePlugin&) = delete;
  DevicePlugin& operator=(const DevicePlugin&) = delete;

  void offer(std::vector<OfferedDevice> devices);

  // False once the kubelet has hung up or removed the socket, as it does when it restarts.
  bool is_connected() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace weft
