#include "agent/runtime.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "agent/mps.h"
#include "agent/sysfs.h"
#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

// The GPU Operator's driver container has its device files under the first of these.
constexpr auto kDeviceRoots = std::to_array<std::string_view>({"/run/nvidia/driver", "/"});
constexpr std::string_view kOperatorsMpsRoot = "/run/nvidia/mps/";

struct Feature {
  std::string_view name;
  std::string_view kernel_module;  // The GPU Operator turns the feature on where this is loaded.
  std::vector<std::string_view> device_files;
};

const std::vector<Feature>& known_features() {
  static const std::vector<Feature> features = {
      {"gdrcopy", "gdrdrv", {"/dev/gdrdrv"}},
      {"gds", "nvidia_fs", {"/dev/nvidia-fs*"}},
      {"mofed", "nvidia_fs", {"/dev/infiniband/uverbs*", "/dev/infiniband/rdma_cm"}}};
  return features;
}

std::vector<std::filesystem::path> locate_cdi_directories(const RuntimeOptions& options) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(options.cdi_directories.size());
  for (const std::string& each : options.cdi_directories) paths.push_back(options.locate(each));
  return paths;
}

bool is_resolved(const Gpu& gpu, const std::set<std::string>& resolved) {
  if (gpu.mig.empty()) return resolved.contains(gpu.uuid);
  return std::ranges::all_of(gpu.mig, [&](const MigInstance& each) {
    return is_compute_instance(each.profile) || resolved.contains(each.uuid);
  });
}

}  // namespace

RuntimeProbe::RuntimeProbe(RuntimeOptions options, std::filesystem::path sysfs)
    : options_(std::move(options)),
      sysfs_(std::move(sysfs)),
      cdi_(locate_cdi_directories(options_)),
      cdi_kind_(options_.cdi_kind == RuntimeOptions::kNoCdi ? "" : options_.cdi_kind) {}

void RuntimeProbe::prepare(Inventory& inventory) {
  RuntimeSetup& setup = inventory.runtime;
  if (options_.cdi_kind != RuntimeOptions::kNoCdi) cdi_.refresh();
  if (options_.cdi_kind.empty() && cdi_.find(kManagementCdiKind)) cdi_kind_ = kOwnCdiKind;
  setup.cdi_kind = cdi_kind_;
  add_features(setup);
  add_mps(setup);
  if (cdi_kind_.empty()) {
    // The kubelet must know the files too, or it takes them away when it updates the cgroup.
    for (const std::string_view file : kControlFiles) {
      add_device_files(file, setup.for_every_container.device_files);
    }
    for (const auto& [uuid, files] : inventory.device_files) {
      for (const std::string& file : files) add_device_files(file, setup.device_files[uuid]);
    }
    return;
  }
  const std::set<std::string> resolved = resolve_cdi_devices(inventory);
  for (Gpu& gpu : inventory.topology.gpus) {
    if (gpu.healthy == false || is_resolved(gpu, resolved)) continue;
    gpu.healthy = false;
    gpu.fault = kNoCdiDevice;
  }
}

std::set<std::string> RuntimeProbe::resolve_cdi_devices(const Inventory& inventory) {
  const bool is_own = options_.cdi_kind.empty();
  std::set<std::string> resolved;
  of_cdi_.attempt([&] {
    if (is_own) {
      const std::optional<Json> management = cdi_.find(kManagementCdiKind);
      const std::string spec = management ? derive_cdi_spec(*management, inventory) : "";
      if (spec.empty()) {
        throw BadInput("no spec of kind {} has their device files", kManagementCdiKind);
      }
      cdi_.write_own(spec);
    }
    resolved = cdi_.list_devices(cdi_kind_);
    for (const Gpu& gpu : inventory.topology.gpus) {
      if (gpu.healthy == false || is_resolved(gpu, resolved)) continue;
      if (is_own) {
        throw BadInput("the spec of kind {} lacks a device file of {}", kManagementCdiKind,
                       gpu.uuid);
      }
      throw BadInput("no spec of kind {} in {} names {}; under the GPU Operator, leave out --cdi",
                     cdi_kind_, fmt::join(options_.cdi_directories, " or "), gpu.uuid);
    }
  });
  return resolved;
}

std::set<std::string> RuntimeProbe::list_features() const {
  if (options_.features) return *options_.features;
  std::set<std::string> names;
  for (const Feature& feature : known_features()) {
    std::error_code error;
    if (exists(sysfs_ / "module" / feature.kernel_module, error)) names.emplace(feature.name);
  }
  return names;
}

// NVIDIA's runtime reads the variables. With CDI there may be no such runtime, so the files are
// passed as well.
void RuntimeProbe::add_features(RuntimeSetup& setup) const {
  Handover& common = setup.for_every_container;
  const std::set<std::string> wanted = list_features();
  for (const Feature& feature : known_features()) {
    if (!wanted.contains(std::string(feature.name))) continue;
    common.environment["NVIDIA_" + to_upper(feature.name)] = "enabled";
    for (const std::string_view file : feature.device_files) {
      add_device_files(file, common.device_files);
    }
  }
  if (wanted.contains("gds") && !cdi_kind_.empty()) {
    common.mounts.push_back({"/run/udev", "/run/udev", true});
  }
  for (const std::uint64_t channel : options_.imex_channels) {
    add_device_files(fmt::format("/dev/nvidia-caps-imex-channels/channel{}", channel),
                     common.device_files);
  }
  if (!options_.imex_channels.empty() && cdi_kind_.empty()) {
    common.environment["NVIDIA_IMEX_CHANNELS"] =
        fmt::format("{}", fmt::join(options_.imex_channels, ","));
  }
}

// A client and the daemon's servers must share one /dev/shm.
void RuntimeProbe::add_mps(RuntimeSetup& setup) {
  const std::string& pipes = options_.mps_directory;
  setup.has_mps =
      !pipes.empty() && of_mps_.attempt([&] { require_mps_daemon(options_.locate(pipes)); });
  if (!setup.has_mps) return;
  setup.for_mps_clients = {.environment = {{"CUDA_MPS_PIPE_DIRECTORY", pipes}},
                           .mounts = {{pipes, pipes}}};
  std::string shm = options_.mps_shm_directory;
  if (shm.empty() && pipes.starts_with(kOperatorsMpsRoot)) {
    shm = fmt::format("{}shm", kOperatorsMpsRoot);
  }
  if (!shm.empty()) setup.for_mps_clients.mounts.push_back({"/dev/shm", shm});
}

void RuntimeProbe::add_device_files(const std::filesystem::path& pattern,
                                    std::vector<HostPath>& files) const {
  const std::size_t before = files.size();
  for (const std::filesystem::path root : kDeviceRoots) {
    const std::filesystem::path folder = root / pattern.parent_path().relative_path();
    for (const std::filesystem::path& found : entries_of(options_.locate(folder))) {
      const std::filesystem::path name = found.filename();
      if (fnmatch(pattern.filename().c_str(), name.c_str(), 0) != 0) continue;
      files.push_back({pattern.parent_path() / name, folder / name});
    }
    if (files.size() > before) return;
  }
}

}  // namespace weft
