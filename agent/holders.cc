#include "agent/holders.h"

#include <algorithm>

#include "agent/devices.h"
#include "codec/k8s/keys.h"
#include "dra/device.h"

namespace weft {
namespace {

bool names_gpus(const std::string& resource) {
  return resource.starts_with(keys::kNvidiaGpu) || resource == keys::kAmdGpu ||
         is_share(resource) || mig_profile_of(resource) || resource == dra::kNvidiaDriver ||
         resource == dra::kAmdDriver;
}

// NVIDIA's DRA driver names a card "gpu-" and its minor number, or in some releases its index. So
// the name is believed only if the Binding names the same card.
std::optional<GpuIndex> find_claimed_card(const Inventory& inventory, const NodePod& pod,
                                          const std::string& name) {
  if (!name.starts_with("gpu-")) return std::nullopt;
  const auto card = card_of(inventory.topology, to_own_id(inventory, "nvidia" + name.substr(4)));
  return card && pod.stated.cards.has(*card) ? card : std::nullopt;
}

Holder describe_holder(const Inventory& inventory, const NodePod& pod, const DeviceIds& devices) {
  Holder holder{pod.path, pod.queue};
  for (const auto& [resource, ids] : devices) {
    for (const std::string& id : ids) {
      const auto card = resource == dra::kNvidiaDriver ? find_claimed_card(inventory, pod, id)
                                                       : card_of(inventory.topology, id);
      holder.has_other_gpus |= !card && names_gpus(resource);
      if (!card) continue;
      std::set<std::string>& instances = holder.cards[inventory.topology.gpus[*card].uuid];
      if (id.starts_with("MIG-")) instances.insert(id.substr(0, id.find("::")));
    }
  }
  return holder;
}

}  // namespace

KubeletPods to_own_ids(const Inventory& inventory, const KubeletPods& listed) {
  KubeletPods renamed;
  for (const auto& [path, devices] : listed) {
    for (const auto& [resource, ids] : devices) {
      for (const std::string& id : ids) renamed[path][resource].insert(to_own_id(inventory, id));
    }
  }
  return renamed;
}

Holders find_holders(const Inventory& inventory, std::span<const NodePod> pods,
                     const KubeletPods& listed) {
  Holders holders;
  for (const NodePod& pod : pods) {
    const auto devices = listed.find(pod.path);
    if (devices == listed.end()) continue;
    Holder holder = describe_holder(inventory, pod, devices->second);
    if (!holder.cards.empty()) holders[pod.uid] = std::move(holder);
  }
  return holders;
}

}  // namespace weft
