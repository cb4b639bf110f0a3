// Parts of cards: MIG instances, time slices, partitions and shares.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "topology/gpu_set.h"

namespace weft {

inline constexpr std::string_view kGpuPercent = "weft.scheduler/gpu-percent";
inline constexpr std::string_view kGpuMemoryGib = "weft.scheduler/gpu-memory-gib";

// Names of weft's own for what DRA claims hold: whole GPUs, which count among the `gpus` too, and
// MIG's compute slices.
inline constexpr std::string_view kClaimedGpus = "GPUs through DRA";
inline constexpr std::string_view kClaimedMigSlices = "MIG slices through DRA";

// From the weakest.
enum class Isolation : std::uint8_t { time_slice, mps, mig, exclusive };

struct SliceKey {
  GpuIndex card = 0;
  std::string resource;  // Empty for a share, which is counted in parts of its card.
  bool serves = false;   // Inference, which keeps off the cards that training shares.

  auto operator<=>(const SliceKey&) const = default;
};

// Never zero.
using Slices = std::map<SliceKey, std::int64_t>;

void add_slices(Slices& sum, const Slices& more, std::int64_t times = 1);
GpuSet cards_of(const Slices& slices);

// The devices that a pod has, as a Binding or the node's agent states them.
struct Holding {
  GpuSet cards;
  // By resource: a card for each slice. Cards that are not here are whole, or carry its share.
  std::map<std::string, std::vector<GpuIndex>> slices;

  // "nvidia.com/mig-1g.5gb=0,0;nvidia.com/mig-2g.10gb=1". What is not understood is left out.
  static Holding parse(std::string_view cards, std::string_view slices);
  std::string slices_text() const;

  bool operator==(const Holding&) const = default;
};

}  // namespace weft
