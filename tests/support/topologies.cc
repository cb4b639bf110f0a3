#include "tests/support/topologies.h"

#include <algorithm>

#include "tests/support/paths.h"

namespace weft {

int pick(Random& random, int low, int high) {
  return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1));
}

GpuSet random_subset(Random& random, GpuSet of) {
  const int taken_in_ten = pick(random, 0, 6);
  for (const GpuIndex gpu : of) {
    if (pick(random, 0, 9) < taken_in_ten) of.remove(gpu);
  }
  return of;
}

Topology nvlink_islands(std::size_t gpus, const std::vector<GpuSet>& islands, int lanes) {
  Topology topology = Topology::alike(gpus);
  for (const GpuSet island : islands) {
    for (const GpuIndex a : island) {
      for (const GpuIndex b : island - GpuSet{a}) {
        topology.links[a][b] = {Link::Kind::nvlink, static_cast<std::uint8_t>(lanes)};
      }
    }
  }
  return topology;
}

Topology random_topology(Random& random, std::size_t gpus) {
  // Few kinds of link make for many ties, which is what tests the later criteria.
  const int slowest = pick(random, 0, 5);
  const int nvlinks_in_ten = pick(random, 0, 10);
  const auto pcie = [&] { return Link{static_cast<Link::Kind>(pick(random, slowest, 5))}; };
  const int most_lanes = pick(random, 1, 3);
  const int numa_nodes = pick(random, 0, 4);

  Topology topology = Topology::alike(gpus);
  for (int nic = pick(random, 0, 3); nic > 0; --nic) {
    topology.nics.push_back("nic" + std::to_string(nic));
  }
  for (GpuIndex a = 0; a < gpus; ++a) {
    if (numa_nodes > 0 && pick(random, 0, 20) > 0) {
      topology.gpus[a].numa = pick(random, 0, numa_nodes - 1);
    }
    for (GpuIndex b = 0; b < a; ++b) {
      const Link nvlink{Link::Kind::nvlink, static_cast<std::uint8_t>(pick(random, 1, most_lanes))};
      topology.links[a][b] = topology.links[b][a] =
          pick(random, 0, 9) < nvlinks_in_ten ? nvlink : pcie();
    }
    if (!topology.nics.empty()) {
      std::ranges::generate(topology.nic_links.emplace_back(topology.nics.size()), pcie);
    }
  }
  return topology;
}

std::filesystem::path public_topologies() { return source_directory() / "../shared/data/topo"; }

std::vector<std::filesystem::path> text_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".txt") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace weft
