#include "agent/devices.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "placement/model/slices.h"

namespace weft {
namespace {

std::string_view uuid_in(std::string_view id) { return id.substr(0, id.find("::")); }

// CUDA reads these, and an MPS daemon enforces them. A container that asks both ways is handed over
// twice, and must be told the same each time.
void limit_share(const Gpu& gpu, const Resources& asked, Labels& environment) {
  const std::int64_t of_card = std::max<std::int64_t>(gpu.memory_mib.value_or(0), 1);
  std::int64_t percent = asked.other(kGpuPercent);
  std::int64_t mib = asked.other(kGpuMemoryGib) * 1024;
  if (percent == 0) percent = std::min<std::int64_t>((mib * 100 + of_card - 1) / of_card, 100);
  if (mib == 0) mib = of_card * percent / 100;
  environment["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = std::to_string(percent);
  if (mib == 0) return;
  environment["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"] = fmt::format("0={}M", mib);
  environment["WEFT_GPU_MEMORY_MIB"] = std::to_string(mib);
}

void add_to(Handover& handover, const Handover& more) {
  handover.environment.insert(more.environment.begin(), more.environment.end());
  std::ranges::copy(more.device_files, std::back_inserter(handover.device_files));
  std::ranges::copy(more.mounts, std::back_inserter(handover.mounts));
}

std::vector<HostPath> list_device_files(const Inventory& inventory,
                                        std::span<const std::string> uuids) {
  std::set<HostPath> files;
  for (const std::string& uuid : uuids) {
    if (const auto found = inventory.runtime.device_files.find(uuid);
        found != inventory.runtime.device_files.end()) {
      files.insert(found->second.begin(), found->second.end());
    }
    if (inventory.vendor != GpuVendor::amd || !inventory.device_files.contains(uuid)) continue;
    for (const std::string& path : inventory.device_files.at(uuid)) files.insert({path, path});
  }
  return {files.begin(), files.end()};
}

}  // namespace

bool is_share(std::string_view resource) {
  return resource == kGpuPercent || resource == kGpuMemoryGib;
}

Offers list_offers(const Inventory& inventory) {
  const bool is_nvidia = inventory.vendor == GpuVendor::nvidia;
  Offers offers;
  for (GpuIndex card = 0; card < inventory.topology.gpus.size(); ++card) {
    const Gpu& gpu = inventory.topology.gpus[card];
    const auto offer = [&](std::string_view resource, std::string id) {
      offers[std::string(resource)].push_back({std::move(id), gpu.healthy != false, gpu.numa});
    };
    for (const auto& [profile, uuid] : gpu.mig) {
      // These share their memory, so they are not isolated as a pod that asks for MIG expects.
      if (!is_compute_instance(profile)) offer(mig_resource(profile), uuid);
    }
    if (!gpu.mig.empty()) continue;
    offer(is_nvidia ? keys::kNvidiaGpu : keys::kAmdGpu,
          gpu.uuid.empty() ? fmt::format("lost-{}", card) : gpu.uuid);
    if (!is_nvidia || gpu.uuid.empty()) continue;
    for (int i = 0; i < 100; ++i) offer(kGpuPercent, fmt::format("{}::p{}", gpu.uuid, i));
    for (int i = 0; i < gpu.memory_mib.value_or(0) / 1024; ++i) {
      offer(kGpuMemoryGib, fmt::format("{}::g{}", gpu.uuid, i));
    }
  }
  return offers;
}

std::optional<GpuIndex> card_of(const Topology& topology, std::string_view id) {
  const std::string_view uuid = uuid_in(id);
  for (GpuIndex card = 0; card < topology.gpus.size(); ++card) {
    const Gpu& gpu = topology.gpus[card];
    if (gpu.uuid == uuid || std::ranges::count(gpu.mig, uuid, &MigInstance::uuid) > 0) return card;
  }
  return std::nullopt;
}

bool is_part_of_a_card(std::string_view id) { return id.starts_with("MIG-") || id != uuid_in(id); }

// GKE's ids for time slices end in "/vgpu" and a number.
std::string to_own_id(const Inventory& inventory, const std::string& id) {
  for (std::size_t end = id.size(); end != std::string::npos && end > 0;
       end = id.rfind('/', end - 1)) {
    const auto alias = inventory.aliases.find(std::string_view(id).substr(0, end));
    if (alias == inventory.aliases.end()) continue;
    return end == id.size() ? alias->second : alias->second + "::" + id.substr(end + 1);
  }
  return id;
}

Handover hand_over(const Inventory& inventory, const std::string& resource,
                   std::span<const std::string> ids, const Resources& asked) {
  const Topology& topology = inventory.topology;
  std::set<std::pair<GpuIndex, std::string>> devices;
  GpuSet cards;
  for (const std::string& id : ids) {
    const auto card = card_of(topology, id);
    if (!card) throw BadInput("there is no device {}", quote(id));
    devices.emplace(*card, uuid_in(id));
    cards.add(*card);
  }
  if (is_share(resource) && cards.size() != 1) {
    throw BadInput("a share must lie on one card, and the kubelet chose {}", cards.to_string());
  }

  std::vector<std::string> uuids;
  uuids.reserve(devices.size());
  for (const auto& [card, uuid] : devices) uuids.push_back(uuid);
  Handover handover{.environment = {{"WEFT_GPUS", cards.to_string()},
                                    {"WEFT_NICS", join(topology.nics_for(cards), ",")}},
                    .device_files = list_device_files(inventory, uuids)};
  if (inventory.vendor == GpuVendor::amd) return handover;

  const RuntimeSetup& runtime = inventory.runtime;
  add_to(handover, runtime.for_every_container);
  for (const std::string& uuid : uuids) {
    if (!runtime.cdi_kind.empty()) handover.cdi_devices.push_back(runtime.cdi_kind + '=' + uuid);
  }
  // CUDA's images say "all", which NVIDIA's runtime would obey beside CDI.
  handover.environment["NVIDIA_VISIBLE_DEVICES"] =
      runtime.cdi_kind.empty() ? join(uuids, ",") : "void";
  if (!is_share(resource)) return handover;

  Resources share = asked;
  share.others[resource] = std::ssize(ids);
  limit_share(topology.gpus[cards.lowest()], share, handover.environment);
  add_to(handover, runtime.for_mps_clients);
  return handover;
}

}  // namespace weft
