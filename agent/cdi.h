// The Container Device Interface: specs on the node that tell its container runtime what a device
// consists of.
//
// Under the GPU Operator, the spec that names each GPU is written by the device plugin that the
// agent replaces. The toolkit's spec for management containers stays, and has the driver's
// libraries, hooks and every device file, but as the one device "all". The agent divides that one.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "agent/complaints.h"
#include "agent/inventory.h"
#include "base/json.h"

namespace weft {

inline constexpr std::string_view kManagementCdiKind = "management.nvidia.com/gpu";
inline constexpr std::string_view kOwnCdiKind = "weft.scheduler/gpu";

// The files that every container needs besides those of its GPUs. Only the first is always there.
inline constexpr auto kControlFiles = std::to_array<std::string_view>(
    {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset"});

// The spec of kOwnCdiKind, with each of the inventory's devices whose files are all in
// `management`. It is empty if there is none. Throws BadInput.
std::string derive_cdi_spec(Json management, const Inventory& inventory);

// The directories in which the runtime looks for specs.
class CdiDirectories {
 public:
  // The agent's own spec goes in the last one.
  explicit CdiDirectories(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {}

  // Reads the files that have changed. One that cannot be read is logged and left out.
  void refresh();
  // The spec of that kind that the runtime would prefer.
  std::optional<Json> find(std::string_view kind) const;
  std::set<std::string> list_devices(std::string_view kind) const;
  // Replaces the agent's spec in one step, unless it is the same. Throws.
  void write_own(const std::string& spec);

 private:
  struct File {
    std::filesystem::path path;
    std::string text;
    std::optional<JsonDocument> spec;
  };

  File read(const std::filesystem::path& path);

  const std::vector<std::filesystem::path> paths_;
  std::vector<File> files_;  // Those of later directories last.
  ChangeLog problems_{"file"};
};

}  // namespace weft
