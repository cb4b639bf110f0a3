// Finds out how this node's container runtime can be given NVIDIA's devices, and what goes with
// them. It states only what it has checked.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "agent/cdi.h"

namespace weft {

// The paths are the host's.
struct RuntimeOptions {
  static constexpr std::string_view kNoCdi = "none";

  std::filesystem::path host_root = "/";  // Where the agent sees them.
  // The kind of another program's spec, or kNoCdi. If it is empty, the agent writes its own spec on
  // a node where the GPU Operator uses CDI.
  std::string cdi_kind;
  std::vector<std::string> cdi_directories = {"/etc/cdi", "/var/run/cdi"};
  std::string mps_directory;  // Empty: no MPS daemon runs.
  std::string mps_shm_directory;
  // Of "gdrcopy", "gds" and "mofed". If it is not set, the loaded kernel modules decide.
  std::optional<std::set<std::string>> features;
  std::set<std::uint64_t> imex_channels;

  std::filesystem::path locate(const std::filesystem::path& on_host) const {
    return host_root / on_host.relative_path();
  }
};

class RuntimeProbe {
 public:
  RuntimeProbe(RuntimeOptions options, std::filesystem::path sysfs);

  // Fills in `inventory.runtime`, and marks the GPUs whose CDI names would not resolve as
  // unhealthy.
  void prepare(Inventory& inventory);

 private:
  std::set<std::string> resolve_cdi_devices(const Inventory& inventory);
  void add_features(RuntimeSetup& setup) const;
  void add_mps(RuntimeSetup& setup);
  std::set<std::string> list_features() const;
  // Adds the device files that match the pattern, which may have a wildcard in its last part.
  void add_device_files(const std::filesystem::path& pattern, std::vector<HostPath>& files) const;

  const RuntimeOptions options_;
  const std::filesystem::path sysfs_;
  CdiDirectories cdi_;
  // Once it is set, it stays: a node whose spec is gone for a while has not stopped using CDI.
  std::string cdi_kind_;
  Complaints of_cdi_{"some GPUs have no CDI device, and are not offered"};
  Complaints of_mps_{"shares are offered as time slices, without MPS"};
};

}  // namespace weft
