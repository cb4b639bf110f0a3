// Where devices lie in the PCI tree, and the links that follow from that.
#pragma once

#include "topology/topology.h"

namespace weft {

struct PciPlace {
  std::string bus_id;
  std::optional<int> numa;
  // From the host bridge down. A switch is two: the port towards the host, then the one away.
  std::vector<std::string> bridges;
};

Link link_between(const PciPlace& a, const PciPlace& b);

struct PciGpu {
  PciPlace place;
  Gpu gpu;
};

struct PciNic {
  PciPlace place;
  std::string name;
};

// In the order given, joined by PCIe alone.
Topology wire_by_pci(std::span<const PciGpu> gpus, std::span<const PciNic> nics);

// Sets both directions, if there are any lanes.
void join_by_nvlink(Topology& topology, GpuIndex a, GpuIndex b, std::int64_t lanes);
void join_by_xgmi(Topology& topology, GpuIndex a, GpuIndex b);

}  // namespace weft
