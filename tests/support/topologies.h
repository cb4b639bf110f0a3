#pragma once

#include <filesystem>
#include <random>
#include <vector>

#include "topology/topology.h"

namespace weft {

using Random = std::mt19937;

// From `low` to `high`, both included.
int pick(Random& random, int low, int high);
inline bool one_in(Random& random, int count) { return pick(random, 1, count) == 1; }
template <typename Range>
const auto& pick_from(Random& random, const Range& range) {
  return *std::next(range.begin(), pick(random, 0, static_cast<int>(range.size()) - 1));
}
GpuSet random_subset(Random& random, GpuSet of);

// GPUs joined by NVLink within each of `islands`, and by SYS otherwise.
Topology nvlink_islands(std::size_t gpus, const std::vector<GpuSet>& islands, int lanes = 12);

Topology random_topology(Random& random, std::size_t gpus);

// Published captures that are not ours to keep: shared/data/topo beside the repository, if it is
// there.
std::filesystem::path public_topologies();
std::vector<std::filesystem::path> text_files_in(const std::filesystem::path& folder);

}  // namespace weft
