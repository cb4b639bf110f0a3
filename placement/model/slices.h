// Parts of GPUs. A "card" is one physical GPU. A "slice" is a part that a device plugin advertises:
// a MIG instance, a time slice or an AMD partition. A "share" is a fraction of one card, requested
// by percent or by memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "topology/gpu_set.h"

namespace weft {

inline constexpr std::string_view kGpuPercent = "weft.scheduler/gpu-percent";
inline constexpr std::string_view kGpuMemoryGib = "weft.scheduler/gpu-memory-gib";

// Ordered from the weakest isolation to the strongest.
enum class Isolation : std::uint8_t { time_slice, mps, mig, exclusive };

struct SliceKey {
  GpuIndex card = 0;
  std::string resource;  // Empty for a share, whose amount is counted in GPU parts (see kWholeGpu).
  bool serves = false;  // The pod serves inference, so it does not share a card with training pods.

  auto operator<=>(const SliceKey&) const = default;
};

// No amount is zero.
using Slices = std::map<SliceKey, std::int64_t>;

void add_slices(Slices& sum, const Slices& more, std::int64_t times = 1);
GpuSet cards_of(const Slices& slices);

// The devices that a pod holds, as its Binding or the node's agent reports them.
struct Holding {
  GpuSet cards;
  // For each resource, the card of each slice. A card that is in `cards` but not listed here is
  // either held whole or carries the pod's share.
  std::map<std::string, std::vector<GpuIndex>> slices;

  // `slices` has the form "nvidia.com/mig-1g.5gb=0,0;nvidia.com/mig-2g.10gb=1". Malformed entries
  // are skipped.
  static Holding parse(std::string_view cards, std::string_view slices);
  std::string slices_text() const;

  bool operator==(const Holding&) const = default;
};

}  // namespace weft
