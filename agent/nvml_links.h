// Reads how a node's GPUs are joined: to each other, and to a multi-node NVLink domain.
#pragma once

#include <span>

#include "agent/nvml_library.h"
#include "topology/pci.h"

namespace weft::nvml {

std::string bus_id_of(const Pci& pci);

// `devices` and `gpus` are in the topology's order. A GPU that is lost has a null device.
void read_links(const Library& nvml, std::span<const Device> devices, std::span<const PciGpu> gpus,
                Topology& topology);

// As GPU Feature Discovery spells it. It is empty unless all the GPUs that answer are in one
// clique.
std::string read_clique(const Library& nvml, std::span<const Device> devices);

}  // namespace weft::nvml
