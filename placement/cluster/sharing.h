// How a node's cards are advertised (whole, as slices or as shares), derived from its labels,
// resources and topology.
#pragma once

#include "placement/model/resources.h"
#include "placement/model/slices.h"
#include "topology/mig.h"

namespace weft {

struct Node;
struct Settings;

// The identical slices that a node advertises under one resource name.
struct Pool {
  std::string resource;
  Isolation isolation = Isolation::mig;
  std::int64_t parts_each = 0;
  std::vector<int> on_card;
  // The slices are replicas of a whole card, so a pod gains nothing from a second slice of the same
  // card.
  bool is_replicated = false;
};

struct ShareAsked {
  explicit ShareAsked(const Resources& wanted);

  std::int64_t parts = 0;  // The request by percent, converted to GPU parts.
  std::int64_t mib = 0;
};

struct Sharing {
  std::vector<Pool> pools;
  GpuSet cards;  // The healthy cards, however they are advertised.
  // The vendor's plain resource stands for slices, and is the first pool.
  bool gpus_are_slices = false;
  // The GPUs are available only through DRA, not through a device plugin.
  bool dra_only = false;
  // They are, and a DeviceClass also offers them under the vendor's plain resource.
  bool gpus_are_extended = false;
  std::optional<Isolation> shares;
  std::vector<std::int64_t> memory_mib;  // Indexed by card. Empty unless the node offers shares.
  SharedGeometry geometry;               // Null unless it is known to be that of all the cards.
  bool is_reconfiguring = false;

  bool any() const { return shares || !pools.empty(); }
  std::int64_t wanted_of(const Pool& pool, const Resources& wanted) const {
    return gpus_are_slices && &pool == pools.data() ? wanted.gpus : wanted.other(pool.resource);
  }
  // The share's size on `card` in GPU parts: the larger of the request by percent and the request
  // by memory.
  std::int64_t share_of(GpuIndex card, const ShareAsked& asked) const;
  std::int64_t share_of(GpuIndex card, const Resources& wanted) const {
    return share_of(card, ShareAsked(wanted));
  }
};

// Sets the node's size, topology, healthy cards and sharing, from its spec.
void resolve_cards(Node& node, const Settings& settings);

// The GPU parts (see quota/amounts.h) that `wanted` amounts to on a node. `least_gpu_parts` gives a
// lower bound for when the node is not known yet.
std::int64_t gpu_parts(const Sharing& sharing, const Resources& wanted);
std::int64_t least_gpu_parts(const Resources& wanted, std::optional<Isolation> accepted);

}  // namespace weft
