// DRA objects for simulated clusters, in the form in which NVIDIA's driver publishes them.
#pragma once

#include <string_view>

#include "demo/manifest.h"

namespace weft::sim {

// The DeviceClass gpu.nvidia.com.
Manifest gpu_class();
// The node's only ResourceSlice.
Manifest gpu_slice(std::string_view node, int gpus, std::string_view product);
// A ResourceClaim in the default namespace.
Manifest gpu_claim(std::string_view name, int gpus);

}  // namespace weft::sim
