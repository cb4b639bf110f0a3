#pragma once

#include <compare>
#include <string>

namespace weft {

// What a pod requires of the links between its GPUs, through weft.scheduler/require-locality.
struct Locality {
  bool nvlink = false;  // Every pair of the pod's GPUs is connected by NVLink.
  bool numa = false;    // All of the pod's GPUs are on one NUMA node.
  bool nic = false;     // Each of the pod's GPUs has a NIC under the same PCIe switch.

  std::string to_string() const;
  auto operator<=>(const Locality&) const = default;
};

}  // namespace weft
