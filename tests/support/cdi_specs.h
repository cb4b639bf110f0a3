// CDI specs in the form that NVIDIA's container toolkit writes them.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace weft {

// The GPU Operator's spec for management containers, with those files under /dev.
inline std::string management_spec(const std::vector<std::string>& files) {
  std::string spec =
      "---\ncdiVersion: 0.5.0\nkind: management.nvidia.com/gpu\ndevices:\n"
      "  - name: all\n    containerEdits:\n      deviceNodes:\n";
  for (const std::string& file : files) {
    spec += fmt::format(
        "        - path: /dev/{0}\n          hostPath: /run/nvidia/driver/dev/{0}\n", file);
  }
  return spec + R"(containerEdits:
  env: [NVIDIA_VISIBLE_DEVICES=void, NVIDIA_CTK_LIBCUDA_DIR=/lib]
  mounts:
    - hostPath: /run/nvidia/driver/libcuda.so.580.1
      containerPath: /lib/libcuda.so.580.1
      options: [ro, nosuid, nodev, rbind, rprivate]
)";
}

}  // namespace weft
