#include "agent/nvml_mig.h"

#include <algorithm>
#include <utility>

namespace weft::nvml {
namespace {

constexpr unsigned kMostInstances = 64;

// "1g.5gb" of "NVIDIA A100 MIG 1g.5gb".
std::string last_word_of(const std::string& name) { return name.substr(name.rfind(' ') + 1); }

std::vector<MigProfile> read_profiles(const Library& nvml, Device card) {
  std::vector<MigProfile> profiles;
  for (unsigned kind = 0; kind < kMigProfileKinds; ++kind) {
    ProfileInfo info{.version = kProfileInfoVersion};
    if (nvml.mig_profile(card, kind, &info) != kSuccess) continue;
    info.name.back() = 0;
    MigProfile profile{last_word_of(info.name.data()),
                       {static_cast<int>(info.id)},
                       static_cast<int>(info.most_instances)};
    std::array<Placement, kMostInstances> placements{};
    unsigned count = kMostInstances;
    if (nvml.mig_placements(card, info.id, placements.data(), &count) != kSuccess) count = 0;
    for (const Placement& each : std::span(placements).first(std::min(count, kMostInstances))) {
      profile.placement.size = static_cast<int>(each.size);
      profile.placement.starts.push_back(static_cast<int>(each.start));
    }
    if (compute_slices_of(profile.name)) profiles.push_back(std::move(profile));
  }
  return profiles;
}

// A device's own name may lack a suffix such as "+me", which the name of its profile has.
MigDevice read_device(const Library& nvml, Device card, Device handle,
                      const std::vector<MigProfile>& profiles) {
  MigDevice device{{last_word_of(text_of(nvml.name, handle)), text_of(nvml.uuid, handle)}};
  if (unsigned id = 0; nvml.compute_instance_id(handle, &id) == kSuccess) {
    device.compute_instance_id = id;
  }
  unsigned id = 0;
  if (nvml.gpu_instance_id(handle, &id) != kSuccess) return device;
  device.gpu_instance_id = id;
  GpuInstance instance = nullptr;
  GpuInstanceInfo info{};
  if (is_compute_instance(device.instance.profile) ||
      nvml.gpu_instance(card, id, &instance) != kSuccess ||
      nvml.gpu_instance_info(instance, &info) != kSuccess) {
    return device;
  }
  for (const MigProfile& each : profiles) {
    if (std::cmp_equal(each.placement.profile_id, info.profile_id)) {
      device.instance.profile = each.name;
    }
  }
  return device;
}

}  // namespace

MigState read_mig(const Library& nvml, Device card) {
  unsigned mode = 0;
  unsigned pending = 0;
  if (nvml.mig_mode(card, &mode, &pending) != kSuccess) return {};
  MigState state{.is_on = mode != 0, .profiles = read_profiles(nvml, card)};
  unsigned most = 0;
  if (state.is_on) state.error = nvml.most_mig_devices(card, &most);
  for (unsigned index = 0; state.error == kSuccess && index < std::min(most, kMostInstances);
       ++index) {
    Device handle = nullptr;
    const Status status = nvml.mig_device_at(card, index, &handle);
    if (status != kSuccess && status != kNotFound) state.error = status;
    if (status != kSuccess) continue;
    MigDevice device = read_device(nvml, card, handle, state.profiles);
    if (compute_slices_of(device.instance.profile) && !device.instance.uuid.empty()) {
      state.devices.push_back(std::move(device));
    }
  }
  if (state.error != kSuccess) state.devices.clear();
  return state;
}

}  // namespace weft::nvml
