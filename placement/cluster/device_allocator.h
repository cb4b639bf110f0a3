// Answers, from a cache, which devices a pod's claims would get. Nodes of the same hardware share
// one allocator, so a claim is evaluated once for all of them. Not thread-safe.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/boxed.h"
#include "placement/cluster/device_search.h"
#include "placement/model/claims.h"

namespace weft {

// What is taken of a node's devices. It is null if nothing is. See `DeviceAllocator::share`.
using TakenDevices = std::shared_ptr<const std::vector<dra::Take>>;

struct DeviceAsk {
  DeviceRequests claims;
  // The amount of each of the inventory's extended resources. It is empty if all are zero.
  std::vector<int> extended;
  Locality locality;
  TakenDevices taken;
  GpuSet closed_cards;

  std::span<const dra::Take> takes() const {
    return taken ? std::span(*taken) : std::span<const dra::Take>();
  }
  bool operator==(const DeviceAsk&) const = default;
};

class DeviceAllocator {
 public:
  using Selection = std::shared_ptr<const DeviceSelection>;

  DeviceAllocator(Boxed<dra::Inventory> inventory, DeviceLayout layout,
                  std::shared_ptr<const DeviceChooser> chooser)
      : inventory_(std::move(inventory)),
        layout_(std::move(layout)),
        chooser_(std::move(chooser)) {}

  // Null if the claims do not fit. The reference is valid until the next call.
  const Selection& select(const DeviceAsk& ask) const { return answer(ask).selection; }
  // How many pods could be given devices one after another, up to `limit`.
  int count(const DeviceAsk& ask, int limit) const;
  // Whether these very devices are free, and meet the claims that weft allocates.
  bool confirm(const DeviceAsk& ask, std::span<const DeviceSelection::Pick> picks) const;

  // Nodes with the same devices taken get the same pointer, by which their answers are found.
  TakenDevices share(std::vector<dra::Take> takes) const;

  const DeviceLayout& layout() const { return layout_; }

 private:
  struct Answer {
    Selection selection;
    int count = 0;
    int count_limit = 0;  // The count is exact if it is below this.
  };
  struct AskHash {
    std::size_t operator()(const DeviceAsk& ask) const noexcept;
  };

  Answer& answer(const DeviceAsk& ask) const;
  const DeviceProblem& problem_for(const DeviceAsk& ask) const;
  DeviceQuery make_query(const DeviceAsk& ask) const;

  const Boxed<dra::Inventory> inventory_;
  const DeviceLayout layout_;
  const std::shared_ptr<const DeviceChooser> chooser_;
  mutable std::map<std::pair<std::uint64_t, std::vector<int>>, DeviceProblem> problems_;
  mutable std::map<std::vector<dra::Take>, TakenDevices> taken_;
  mutable std::unordered_map<DeviceAsk, Answer, AskHash> answers_;
};

// Hands out one allocator to all the nodes that differ only in their devices' identifiers.
class SharedAllocators {
 public:
  std::shared_ptr<const DeviceAllocator> find_or_add(const Boxed<dra::Inventory>& inventory,
                                                     DeviceLayout layout,
                                                     std::shared_ptr<const DeviceChooser> chooser);

 private:
  // Pools and identifiers are replaced by numbers, which keep only which of them are equal.
  using DeviceShape =
      std::tuple<const dra::Device*, bool, std::vector<dra::DeviceTaint>,
                 decltype(dra::Inventory::Entry::counters), std::vector<std::size_t>>;
  using Shape =
      std::tuple<std::vector<DeviceShape>, std::vector<std::string>, std::vector<std::int64_t>,
                 std::vector<dra::Inventory::ExtendedResource>, DeviceLayout, const DeviceChooser*>;

  std::map<Shape, std::shared_ptr<const DeviceAllocator>> allocators_;
  std::size_t sweep_at_ = 0;
};

}  // namespace weft
