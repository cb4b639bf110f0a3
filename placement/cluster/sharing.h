// How a node's cards are offered, as its labels, resources and topology tell it.
#pragma once

#include "placement/model/resources.h"
#include "placement/model/slices.h"
#include "topology/mig.h"

namespace weft {

struct Node;
struct Settings;

// The like slices that go by one resource's name.
struct Pool {
  std::string resource;
  Isolation isolation = Isolation::mig;
  std::int64_t parts_each = 0;
  std::vector<int> on_card;
  bool takes_turns = false;  // Replicas of a card: a second one of the same adds nothing.
};

struct ShareAsked {
  explicit ShareAsked(const Resources& wanted);

  std::int64_t parts = 0;  // By percent.
  std::int64_t mib = 0;
};

struct Sharing {
  std::vector<Pool> pools;
  GpuSet cards;                  // The healthy ones, however they are offered.
  bool gpus_are_slices = false;  // The vendor's plain resource is the first pool.
  bool only_by_claim = false;    // No device plugin offers its GPUs.
  std::optional<Isolation> shares;
  std::vector<std::int64_t> memory_mib;  // By card, where there are shares.
  const MigGeometry* geometry = nullptr;
  bool is_reconfiguring = false;

  bool any() const { return shares || !pools.empty(); }
  std::int64_t wanted_of(const Pool& pool, const Resources& wanted) const {
    return gpus_are_slices && &pool == pools.data() ? wanted.gpus : wanted.other(pool.resource);
  }
  // The larger of what it asks by percent and by memory.
  std::int64_t share_of(GpuIndex card, const ShareAsked& asked) const;
  std::int64_t share_of(GpuIndex card, const Resources& wanted) const {
    return share_of(card, ShareAsked(wanted));
  }
};

// Sets the node's size, topology, healthy cards and sharing, from its spec.
void resolve_cards(Node& node, const Settings& settings);

// In the parts of quota/amounts.h. Without a node, the least that it could come to.
std::int64_t gpu_parts(const Sharing& sharing, const Resources& wanted);
std::int64_t least_gpu_parts(const Resources& wanted, std::optional<Isolation> accepted);

}  // namespace weft
