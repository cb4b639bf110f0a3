// A stand-in for libnvidia-ml.so.1. tests/support/stand_in_gpus.h writes the files that drive it.
// It leaves out nvmlDeviceGetRemappedRows, as an old driver would.

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "agent/nvml_api.h"

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
namespace weft::nvml {

struct OpaqueDevice {
  unsigned index = 0;
  std::string uuid;
  std::string name;
  std::string state;  // "switched", "paired", "lost", or "mig" and then its profiles.
  std::vector<OpaqueDevice>* instances = nullptr;
  unsigned instance_id = 0;  // For a MIG instance, whose `state` is its profile.
};

struct OpaqueGpmSample {
  std::optional<double> percent;
};

struct OpaqueEventSet {
  std::size_t delivered = 0;
};

namespace {

std::array<OpaqueDevice, 64> gpus;
std::array<std::vector<OpaqueDevice>, 64> instances;
unsigned gpu_count = 0;

std::ifstream open_file(const std::string& name) {
  return std::ifstream(std::getenv("STAND_IN_GPUS") + ('/' + name));
}

Status copy_text(const std::string& text, char* out, unsigned size) {
  out[text.copy(out, size - 1)] = 0;
  return kSuccess;
}

// A fact that StandInGpus::set has stated for the GPU.
template <typename T = unsigned>
std::optional<T> fact(Device device, const std::string& name) {
  T value{};
  return open_file(std::to_string(device->index) + '.' + name) >> value ? std::optional(value)
                                                                        : std::nullopt;
}

struct Profile {
  std::string name;
  unsigned most = 0;
  unsigned size = 0;
};

// A profile's id is its position.
std::vector<Profile> profiles_of(Device device) {
  std::vector<Profile> profiles;
  std::ifstream file = open_file(std::to_string(device->index) + ".profiles");
  for (Profile each; file >> each.name >> each.most >> each.size;) profiles.push_back(each);
  return profiles;
}

Pci pci_of(unsigned index) { return {.bus = 0x10 + index}; }

template <typename T>
Status give(T* out, const T& value) {
  *out = value;
  return kSuccess;
}

template <typename T>
Status give_if_known(T* out, const std::optional<T>& value) {
  return value ? give(out, *value) : kNotSupported;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  if (open_file("mismatch")) return kVersionMismatch;
  return open_file("gpus") ? kSuccess : kDriverNotLoaded;
}
Status nvmlShutdown() { return kSuccess; }

Status nvmlDeviceGetCount_v2(unsigned* count) {
  std::ifstream file = open_file("gpus");
  if (!file) return kDriverNotLoaded;
  gpu_count = 0;
  for (std::string line; std::getline(file, line); ++gpu_count) {
    std::istringstream words(line);
    OpaqueDevice& gpu =
        gpus.at(gpu_count) = {gpu_count, "", "NVIDIA H100 80GB HBM3", "", &instances.at(gpu_count)};
    words >> gpu.uuid >> gpu.state;
    gpu.instances->clear();
    for (std::string profile; words >> profile;) {
      gpu.instances->push_back(
          {gpu_count, "MIG-" + gpu.uuid.substr(4) + '-' + std::to_string(gpu.instances->size()),
           gpu.name + " MIG " +
               (profiles_of(&gpu).empty() ? profile : profile.substr(0, profile.find('+'))),
           profile, nullptr, static_cast<unsigned>(gpu.instances->size() + 1)});
    }
  }
  return give(count, gpu_count);
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return gpus.at(index).state == "lost" ? kGpuLost : give(device, &gpus.at(index));
}

Status nvmlDeviceGetUUID(Device device, char* out, unsigned size) {
  return copy_text(device->uuid, out, size);
}
Status nvmlDeviceGetName(Device device, char* out, unsigned size) {
  return copy_text(device->name, out, size);
}
Status nvmlDeviceGetMemoryInfo(Device /*device*/, Memory* out) {
  return give(out, {81'559ULL << 20});
}
Status nvmlDeviceGetPciInfo_v3(Device device, Pci* out) { return give(out, pci_of(device->index)); }
Status nvmlDeviceGetEnforcedPowerLimit(Device /*device*/, unsigned* out) {
  return give(out, 700'000U);
}

Status nvmlDeviceGetNvLinkState(Device device, unsigned link, int* out) {
  if (device->state == "mig") return kNotSupported;
  return link < (device->state == "switched" ? 18U : 4U) ? give(out, 1) : kInvalidArgument;
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned /*link*/, Pci* out) {
  return device->state == "paired" ? give(out, pci_of(device->index ^ 1U)) : kNotSupported;
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned /*link*/, int* out) {
  return give(
      out,
      fact<int>(device, "link-end").value_or(device->state == "switched" ? kRemoteIsSwitch : 0));
}

Status nvmlDeviceGetTopologyCommonAncestor(Device /*a*/, Device /*b*/, int* /*out*/) {
  return kNotSupported;
}
Status nvmlDeviceGetP2PStatus(Device /*a*/, Device /*b*/, int /*kind*/, int* out) {
  return give(out, 0);
}

Status nvmlDeviceGetGpuFabricInfoV(Device device, Fabric* out) {
  if (device->state != "switched" || out->version != kFabricVersion) return kNotSupported;
  return give(out, {kFabricVersion,
                    {0xAB, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                    kSuccess,
                    fact(device, "clique").value_or(7),
                    kFabricComplete});
}

Status nvmlDeviceGetMigMode(Device device, unsigned* now, unsigned* pending) {
  return give(pending, *now = device->state == "mig" ? 1 : 0);
}

Status nvmlDeviceGetMaxMigDeviceCount(Device /*device*/, unsigned* out) { return give(out, 7U); }

Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* out) {
  if (const auto error = fact<Status>(device, "mig-error")) return *error;
  return index < device->instances->size() ? give(out, &device->instances->at(index)) : kNotFound;
}

Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* out) {
  return give(out, device->instance_id);
}
Status nvmlDeviceGetComputeInstanceId(Device /*device*/, unsigned* out) { return give(out, 0U); }

Status nvmlDeviceGetGpuInstanceById(Device device, unsigned id, GpuInstance* out) {
  return give(out, reinterpret_cast<GpuInstance>(&device->instances->at(id - 1)));
}

Status nvmlGpuInstanceGetInfo(GpuInstance instance, GpuInstanceInfo* out) {
  auto* device = reinterpret_cast<Device>(instance);
  const std::vector<Profile> profiles = profiles_of(device);
  for (unsigned id = 0; id < profiles.size(); ++id) {
    if (profiles[id].name == device->state) return give(&out->profile_id, id);
  }
  return kNotFound;
}

Status nvmlDeviceGetGpuInstanceProfileInfoV(Device device, unsigned kind, ProfileInfo* out) {
  const std::vector<Profile> profiles = profiles_of(device);
  if (kind >= profiles.size() || out->version != kProfileInfoVersion) return kNotSupported;
  *out = {.id = kind, .most_instances = profiles[kind].most};
  return copy_text("MIG " + profiles[kind].name, out->name.data(), kTextSize);
}

Status nvmlDeviceGetGpuInstancePossiblePlacements_v2(Device device, unsigned id, Placement* out,
                                                     unsigned* count) {
  const Profile profile = profiles_of(device).at(id);
  for (unsigned i = 0; i < profile.most; ++i) out[i] = {i * profile.size, profile.size};
  return give(count, profile.most);
}

Status nvmlDeviceGetMinorNumber(Device device, unsigned* out) {
  return give(out, fact(device, "minor").value_or(device->index));
}

Status nvmlDeviceGetFieldValues(Device device, int /*count*/, Field* field) {
  return give(&field->status, field->id == kRecoveryActionField
                                  ? give_if_known(&field->value, fact(device, "recovery"))
                                  : kNotSupported);
}

Status nvmlDeviceGetUtilizationRates(Device device, Rates* out) {
  return open_file("gpus") ? give_if_known(&out->kernels, fact(device, "busy")) : kDriverNotLoaded;
}

Status nvmlDeviceGetEncoderUtilization(Device device, unsigned* out, unsigned* /*period*/) {
  return give_if_known(out, fact(device, "encoder"));
}

Status nvmlDeviceGetProcessUtilization(Device device, ProcessRates* out, unsigned* count,
                                       std::uint64_t /*since*/) {
  std::ifstream file = open_file(std::to_string(device->index) + ".processes");
  *count = 0;
  for (ProcessRates each{}; file >> each.pid >> each.kernels;) out[(*count)++] = each;
  return *count > 0 ? kSuccess : kNotFound;
}

Status nvmlDeviceGetTotalEnergyConsumption(Device device, std::uint64_t* out) {
  return give_if_known(out, fact<std::uint64_t>(device, "millijoules"));
}

Status nvmlDeviceGetPowerUsage(Device device, unsigned* out) {
  return give_if_known(out, fact(device, "milliwatts"));
}

Status nvmlGpmSampleAlloc(GpmSample* out) { return give(out, new OpaqueGpmSample()); }

Status nvmlGpmSampleFree(GpmSample sample) {
  delete sample;
  return kSuccess;
}

Status nvmlGpmMigSampleGet(Device device, unsigned id, GpmSample sample) {
  sample->percent = fact<double>(device, "busy-" + std::to_string(id - 1));
  return sample->percent ? kSuccess : kNotSupported;
}

Status nvmlGpmMetricsGet(GpmQuery* query) {
  return give_if_known(&query->metrics.front().value, query->later->percent);
}

// A new set hears only of what happens from then on.
Status nvmlEventSetCreate(EventSet* out) {
  static OpaqueEventSet set;
  set = {};
  std::ifstream file = open_file("events");
  for (std::string line; std::getline(file, line);) ++set.delivered;
  return give(out, &set);
}

Status nvmlEventSetFree(EventSet /*set*/) { return kSuccess; }
Status nvmlDeviceGetSupportedEventTypes(Device /*device*/, std::uint64_t* out) {
  return give(out, ~std::uint64_t{0});
}
Status nvmlDeviceRegisterEvents(Device /*device*/, std::uint64_t /*types*/, EventSet /*set*/) {
  return kSuccess;
}

Status nvmlEventSetWait_v2(EventSet set, Event* out, unsigned milliseconds) {
  std::ifstream file = open_file("events");
  std::size_t index = 0;
  for (std::size_t seen = 0; file >> index >> out->type >> out->data; ++seen) {
    if (seen < set->delivered) continue;
    ++set->delivered;
    return give(&out->device, &gpus.at(index));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  return kTimeout;
}

}  // extern "C"
}  // namespace weft::nvml
// NOLINTEND(readability-identifier-naming)
