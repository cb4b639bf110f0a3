// What the agent has found on this machine, as a value.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/model/resources.h"
#include "topology/levels.h"
#include "topology/topology.h"

namespace weft {

struct HostPath {
  std::string in_container;
  std::string on_host;
  bool read_only = false;

  auto operator<=>(const HostPath&) const = default;
};

// What the kubelet is told to give a container.
struct Handover {
  Labels environment;
  std::vector<std::string> cdi_devices;
  std::vector<HostPath> device_files;
  std::vector<HostPath> mounts;

  bool operator==(const Handover&) const = default;
};

// How the node's container runtime takes NVIDIA's devices.
struct RuntimeSetup {
  std::string cdi_kind;  // If it is empty, NVIDIA's runtime reads the environment instead.
  Handover for_every_container;
  std::map<std::string, std::vector<HostPath>> device_files;  // By UUID. CDI needs none.
  bool has_mps = false;
  Handover for_mps_clients;

  bool operator==(const RuntimeSetup&) const = default;
};

struct Inventory {
  Topology topology;
  GpuVendor vendor = GpuVendor::nvidia;
  // The files that each card or MIG instance needs, by its UUID, as a container sees them.
  std::map<std::string, std::vector<std::string>> device_files;
  // The ids that GKE's and AMD's device plugins use, each with the id that the agent would use.
  std::map<std::string, std::string, std::less<>> aliases;
  RuntimeSetup runtime;  // Only in allocate mode.

  bool operator==(const Inventory&) const = default;
};

}  // namespace weft
