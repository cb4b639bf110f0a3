// The devices that the agent offers the kubelet, and what a container gets for them.
//
// A whole card's id is its UUID, and a MIG instance's its own. A card is also a hundred percents
// and a number of GiB, with ids like "UUID::p7". weft's planner keeps those from clashing.
#pragma once

#include <set>
#include <span>

#include "agent/inventory.h"

namespace weft {

struct OfferedDevice {
  std::string id;
  bool healthy = true;
  std::optional<int> numa;

  bool operator==(const OfferedDevice&) const = default;
};

// By resource.
using Offers = std::map<std::string, std::vector<OfferedDevice>>;

Offers list_offers(const Inventory& inventory);

bool is_share(std::string_view resource);

// Also for the ids of NVIDIA's plugin.
std::optional<GpuIndex> card_of(const Topology& topology, std::string_view id);
bool is_part_of_a_card(std::string_view id);

// The id that the agent would use for a device that the node's plugin has that id for.
std::string to_own_id(const Inventory& inventory, const std::string& id);

// `asked` is all that the container asks, if that is known. Throws BadInput.
Handover hand_over(const Inventory& inventory, const std::string& resource,
                   std::span<const std::string> ids, const Resources& asked);

}  // namespace weft
