#pragma once

#include <fmt/core.h>

#include "demo/hardware.h"
#include "placement/cluster/node.h"
#include "topology/formats.h"

namespace weft {

// A server of 8 GPUs behind an NVSwitch. A rack holds 32 servers, and a spine joins 16 racks.
inline NodeSpec make_racked_node(int i) {
  static const Topology topology = read_topology(sim::nvswitch_server());
  return {.name = fmt::format("node-{}", i),
          .labels = {{"spine", std::to_string(i / 512)}, {"rack", std::to_string(i / 32)}},
          .allocatable = {8, 128'000, 1LL << 40, 110},
          .gpu_capacity = 8,
          .topology = topology};
}

}  // namespace weft
