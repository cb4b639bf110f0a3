// Relates a node's DRA devices to its cards: which card each GPU device is part of, how much of it,
// and how near each other device is.
#pragma once

#include <optional>
#include <vector>

#include "dra/inventory.h"
#include "placement/model/resources.h"
#include "topology/topology.h"

namespace weft {

// The GPU parts that a device comes to, or a share of it that consumes so much.
std::int64_t gpu_parts_of(const dra::Device& device, bool is_share, const dra::Amounts& consumed);
// The same for a device that its driver no longer publishes.
std::int64_t guess_gpu_parts(const dra::DeviceResult& result);

// The topology that the devices' `pcieRoot` and `numaNode` imply. It has no GPUs if they are none.
Topology infer_topology(const dra::Inventory& inventory);
// Whether each of the inventory's cards has a UUID that the topology lists.
bool joins_by_uuid(const dra::Inventory& inventory, const Topology& topology);
std::optional<GpuVendor> find_vendor(const dra::Inventory& inventory);

struct DeviceLayout {
  DeviceLayout() = default;
  // Cards are joined by UUID. If that fails, the topology is taken to be in the order of the bus
  // ids, as nvidia-smi's is, and without those, in the order of the devices' minor numbers.
  DeviceLayout(const dra::Inventory& inventory, const Topology& topology);

  std::vector<std::optional<GpuIndex>> cards;  // By device.
  // By device and card. It is empty for a GPU, and for a device whose place is not known.
  std::vector<std::vector<Link>> links;
  GpuSet whole_cards;  // Those that some device offers whole.

  auto operator<=>(const DeviceLayout&) const = default;
};

// The cards that are under one PCIe switch with the device, or under one root.
GpuSet list_cards_beside(const DeviceLayout& layout, dra::DeviceIndex device);

}  // namespace weft
