// The pods on this node, as the API server and the kubelet each know them.
#pragma once

#include <set>

#include "base/json.h"
#include "placement/model/resources.h"
#include "placement/model/slices.h"

namespace weft {

// By resource.
using DeviceIds = std::map<std::string, std::set<std::string>>;

// What the kubelet lists, by "namespace/name". Ordinary init containers' devices are not among
// them. The devices of claims are listed by their drivers' names.
using KubeletPods = std::map<std::string, DeviceIds>;

struct NodePod {
  struct Container {
    std::string name;
    Resources asked;  // With GPUs among the others, by their resource's name.
  };

  std::string uid;
  std::string path;
  Holding stated;  // By its Binding; empty if weft did not bind it.
  Resources asked;
  std::vector<Container> containers;  // In the order in which they are admitted.
  bool is_running = false;
  std::string queue;
};

// Of a list of pods, those that have not finished.
std::vector<NodePod> decode_node_pods(Json list);

// What the kubelet has given, by pod UID and then container. It is a private format, and the only
// place that shows init containers.
using Checkpoint = std::map<std::string, std::map<std::string, DeviceIds>>;

Checkpoint decode_checkpoint(Json file);

}  // namespace weft
