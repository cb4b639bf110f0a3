#pragma once

#include <filesystem>
#include <random>
#include <vector>

#include "topology/topology.h"

namespace weft {

using Random = std::mt19937;

// From `low` to `high`, both included.
int pick(Random& random, int low, int high);
GpuSet random_subset(Random& random, GpuSet of);

// GPUs joined by NVLink within each of `islands`, and by SYS otherwise.
Topology nvlink_islands(std::size_t gpus, const std::vector<GpuSet>& islands, int lanes = 12);

Topology random_topology(Random& random, std::size_t gpus);

// Published captures that are not ours to keep: shared/data/topo beside the repository, if it is
// there.
std::filesystem::path public_topologies();
std::vector<std::filesystem::path> text_files_in(const std::filesystem::path& folder);

}  // namespace weft
