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
    for (const auto& [profile, uuid] : gpu.mig) offer(mig_resource(profile), uuid);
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

Handover hand_over(const Inventory& inventory, const HandoverOptions& options,
                   const std::string& resource, std::span<const std::string> ids,
                   const Resources& asked) {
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

  Handover handover{
      {{"WEFT_GPUS", cards.to_string()}, {"WEFT_NICS", join(topology.nics_for(cards), ",")}}};
  if (inventory.vendor == GpuVendor::amd) {
    std::set<std::string> files;
    for (const GpuIndex card : cards) {
      files.insert(inventory.device_files[card].begin(), inventory.device_files[card].end());
    }
    handover.device_files.assign(files.begin(), files.end());
    return handover;
  }
  std::vector<std::string> uuids;
  for (const auto& [card, uuid] : devices) {
    uuids.push_back(uuid);
    if (!options.cdi_kind.empty()) handover.cdi_devices.push_back(options.cdi_kind + '=' + uuid);
  }
  // CUDA's images say "all", which NVIDIA's runtime would obey beside CDI.
  handover.environment["NVIDIA_VISIBLE_DEVICES"] =
      options.cdi_kind.empty() ? join(uuids, ",") : "void";
  if (!is_share(resource)) return handover;

  Resources share = asked;
  share.others[resource] = std::ssize(ids);
  limit_share(topology.gpus[cards.lowest()], share, handover.environment);
  if (!options.mps_directory.empty()) {
    handover.environment["CUDA_MPS_PIPE_DIRECTORY"] =
        handover.mounts.emplace_back(options.mps_directory);
  }
  return handover;
}

}  // namespace weft
