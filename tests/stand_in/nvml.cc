// A stand-in for libnvidia-ml.so.1. tests/support/stand_in_gpus.h writes the files that drive it.
// It leaves out nvmlDeviceGetRemappedRows, as an old driver would.

#include <chrono>
#include <cstdlib>
#include <fstream>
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

Pci pci_of(unsigned index) { return {.bus = 0x10 + index}; }

template <typename T>
Status give(T* out, const T& value) {
  *out = value;
  return kSuccess;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() { return open_file("gpus") ? kSuccess : kDriverNotLoaded; }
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
          {0, "MIG-" + gpu.uuid.substr(4) + '-' + std::to_string(gpu.instances->size()),
           gpu.name + " MIG " + profile});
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
  return give(out, device->state == "switched" ? kRemoteIsSwitch : 0);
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
                    7,
                    kFabricComplete});
}

Status nvmlDeviceGetMigMode(Device device, unsigned* now, unsigned* pending) {
  return give(pending, *now = device->state == "mig" ? 1 : 0);
}

Status nvmlDeviceGetMaxMigDeviceCount(Device /*device*/, unsigned* out) { return give(out, 7U); }

Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* out) {
  return index < device->instances->size() ? give(out, &device->instances->at(index)) : kNotFound;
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
