#include "placement/cluster/devices.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "tests/support/topologies.h"
#include "topology/formats.h"

namespace weft {
namespace {

// The policy again, as plainly as it can be said and sharing no code with the search.
class BruteForce {
 public:
  explicit BruteForce(const Topology& topology) : topology_(topology) {}

  std::optional<GpuSet> choose(GpuSet free, int count, Locality required) const {
    std::optional<GpuSet> best;
    std::vector<int> best_rank;
    for (std::uint64_t bits = free.bits(); bits != 0; bits = (bits - 1) & free.bits()) {
      const GpuSet set = GpuSet::from_bits(bits);
      if (set.size() != count || !meets(set, required)) continue;
      if (std::vector<int> next = rank(set, free - set); !best || next > best_rank) {
        best = set;
        best_rank = std::move(next);
      }
    }
    return best;
  }

  bool meets(GpuSet set, Locality required) const {
    bool met = true;
    for_pairs(set, [&](GpuIndex a, GpuIndex b) {
      met = met && (!required.nvlink || topology_.links[a][b].is_nvlink());
      met = met && (!required.numa ||
                    (topology_.gpus[a].numa && topology_.gpus[a].numa == topology_.gpus[b].numa));
    });
    for (const GpuIndex gpu : set) {
      met = met && (!required.nic || nic_speed(gpu) >= Link{Link::Kind::pxb}.bandwidth());
    }
    return met;
  }

 private:
  static void for_pairs(GpuSet set, const auto& visit) {
    for (const GpuIndex a : set) {
      for (const GpuIndex b : set& GpuSet::first(a)) visit(a, b);
    }
  }

  int nic_speed(GpuIndex gpu) const {
    int speed = 0;
    for (std::size_t nic = 0; nic < topology_.nics.size(); ++nic) {
      speed = std::max(speed, topology_.nic_links[gpu][nic].bandwidth());
    }
    return speed;
  }

  std::vector<int> rank(GpuSet set, GpuSet left) const {
    std::vector<int> rank = {1'000'000, 0, 0, 0, 0, 0, 0};
    for_pairs(set, [&](GpuIndex a, GpuIndex b) {
      rank[0] = std::min(rank[0], topology_.links[a][b].bandwidth());
      rank[1] += topology_.links[a][b].bandwidth();
    });
    std::set<std::optional<int>> numa_nodes;
    for (const GpuIndex gpu : set) {
      rank[2] -= numa_nodes.insert(topology_.gpus[gpu].numa).second ? 1 : 0;
      rank[3] += nic_speed(gpu);
      rank.push_back(-static_cast<int>(gpu));
    }
    for_pairs(left, [&](GpuIndex a, GpuIndex b) {
      rank[4] += topology_.links[a][b].is_nvlink() ? topology_.links[a][b].bandwidth() : 0;
      rank[5] += topology_.links[a][b].bandwidth();
      rank[6] += topology_.gpus[a].numa == topology_.gpus[b].numa ? 1 : 0;
    });
    return rank;
  }

  const Topology& topology_;
};

Locality random_locality(Random& random) {
  return {pick(random, 0, 4) == 0, pick(random, 0, 4) == 0, pick(random, 0, 4) == 0};
}

void expect_equal_to_brute_force(const Topology& topology, Random& random, int questions) {
  const DeviceChooser chooser{WiringFacts(topology)};
  for (int i = 0; i < questions; ++i) {
    const GpuSet free = random_subset(random, topology.healthy());
    const int count = pick(random, 1, free.size() + 1);
    const Locality required = random_locality(random);
    const auto choice = chooser.choose(free, count, required);
    ASSERT_EQ(choice ? choice->gpus.to_string() : "",
              BruteForce(topology).choose(free, count, required).value_or(GpuSet()).to_string())
        << count << " of " << free.to_string() << " with " << required.to_string() << " on "
        << write_topology_json(topology);
  }
}

TEST(Devices, EqualBruteForceOnRandomTopologies) {
  Random random(7);
  for (std::size_t gpus = 1; gpus <= 16; ++gpus) {
    for (int i = 0; i < (gpus <= 12 ? 50 : 10); ++i) {
      expect_equal_to_brute_force(random_topology(random, gpus), random, 10);
    }
  }
}

TEST(Devices, EqualBruteForceOnPublicCaptures) {
  if (!std::filesystem::exists(public_topologies())) GTEST_SKIP() << "no public captures here";
  Random random(7);
  for (const auto& file : text_files_in(public_topologies())) {
    expect_equal_to_brute_force(read_topology(read_file(file)), random, 500);
  }
}

TEST(Devices, AboveSixteenStillFindAnIsland) {
  std::vector<GpuSet> islands(8);
  for (GpuIndex gpu = 0; gpu < 64; ++gpu) islands[gpu * 5 % 8].add(gpu);
  const DeviceChooser chooser{WiringFacts(nvlink_islands(64, islands))};
  const GpuSet free = GpuSet::first(64) - GpuSet{0, 1, 2, 3, 4, 6, 7};
  EXPECT_EQ(chooser.choose(free, 8, {.nvlink = true}).value_or(DeviceChoice()).gpus,
            islands[5 * 5 % 8]);
  EXPECT_FALSE(chooser.choose(free, 9, {.nvlink = true}));
}

TEST(Devices, AboveSixteenAreAlwaysLegal) {
  Random random(7);
  for (int i = 0; i < 100; ++i) {
    const Topology topology =
        random_topology(random, static_cast<std::size_t>(pick(random, 17, 64)));
    const GpuSet free = random_subset(random, topology.healthy());
    const int count = pick(random, 1, free.size());
    const Locality required = random_locality(random);
    const auto choice = DeviceChooser(WiringFacts(topology)).choose(free, count, required);
    ASSERT_TRUE(choice || required != Locality());
    EXPECT_TRUE(!choice || (choice->gpus.size() == count && free.contains(choice->gpus) &&
                            BruteForce(topology).meets(choice->gpus, required)));
  }
}

}  // namespace
}  // namespace weft
