// Which cards and MIG instances each pod uses, by the kubelet's own account.
#pragma once

#include <span>

#include "agent/inventory.h"
#include "agent/node_pods.h"

namespace weft {

struct Holder {
  std::string path;  // "namespace/name".
  std::string queue;
  // By the card's UUID, those of the pod's MIG instances on it.
  std::map<std::string, std::set<std::string>> cards;
  bool has_other_gpus = false;  // It has some that cannot be identified, and so is never idle.

  bool operator==(const Holder&) const = default;
};

using Holders = std::map<std::string, Holder>;  // By UID.

// With the ids that the agent would use.
KubeletPods to_own_ids(const Inventory& inventory, const KubeletPods& listed);

// `listed` must have those ids.
Holders find_holders(const Inventory& inventory, std::span<const NodePod> pods,
                     const KubeletPods& listed);

}  // namespace weft
