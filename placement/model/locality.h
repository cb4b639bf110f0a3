#pragma once

#include <compare>
#include <string>

namespace weft {

// What a pod requires of the links between its GPUs, through weft.scheduler/require-locality.
struct Locality {
  bool nvlink = false;  // Every two of its GPUs are joined by NVLink.
  bool numa = false;    // Its GPUs share a NUMA node.
  bool nic = false;     // Each of its GPUs has a NIC under the same PCIe switch.

  std::string to_string() const;
  auto operator<=>(const Locality&) const = default;
};

}  // namespace weft
