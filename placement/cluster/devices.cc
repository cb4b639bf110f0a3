#include "placement/cluster/devices.h"

#include <algorithm>
#include <array>
#include <limits>

namespace weft {
namespace {

constexpr std::size_t kMaxCachedChoices = 1U << 15;
constexpr int kMaxSwaps = 16;

bool few_enough_to_enumerate(int candidates, int count) {
  std::int64_t sets = 1;
  for (int i = 0; i < std::min(count, candidates - count); ++i) {
    sets = sets * (candidates - i) / (i + 1);
    if (sets > DeviceChooser::kMaxSetsWeighed) return false;
  }
  return true;
}

// Finds the best set of `count` GPUs, by the ranking described in devices.h.
class SetSearch {
 public:
  SetSearch(const WiringFacts& facts, GpuSet free, int count)
      : facts_(facts), free_(free), count_(count) {}

  void search_among(GpuSet candidates) {
    if (candidates.size() < count_) return;
    if (few_enough_to_enumerate(candidates.size(), count_)) {
      score_all({}, candidates, std::numeric_limits<int>::max());
      return;
    }
    Ranked best;
    for (const GpuIndex seed : candidates) keep_better(best, grow(seed, candidates));
    for (int swaps = 0; swaps < kMaxSwaps && swap_once(best, candidates); ++swaps) {
    }
    keep_better(best_, best.gpus);
  }

  GpuSet best() const { return best_.gpus; }

 private:
  // The arrays are compared element by element, and greater is better.
  struct Ranked {
    GpuSet gpus;
    std::array<int, 4> own{};
    std::array<int, 3> left{};
  };

  void score_all(GpuSet chosen, GpuSet rest, int slowest) {
    if (chosen.size() == count_) {
      keep_better(best_, chosen);
      return;
    }
    for (const GpuIndex gpu : rest) {
      if (chosen.size() + rest.size() < count_) return;
      rest.remove(gpu);
      int slowest_with = slowest;
      for (const GpuIndex other : chosen) {
        slowest_with = std::min(slowest_with, facts_.link(gpu, other));
      }
      if (slowest_with >= best_.own[0]) score_all(chosen | GpuSet{gpu}, rest, slowest_with);
    }
  }

  // Builds a set greedily from `seed`, each time adding the GPU that is best connected to those
  // already chosen.
  GpuSet grow(GpuIndex seed, GpuSet candidates) const {
    GpuSet chosen{seed};
    while (chosen.size() < count_) {
      std::array<int, 4> best_tie{};
      GpuIndex best = 0;
      for (const GpuIndex gpu : candidates - chosen) {
        std::array tie = {std::numeric_limits<int>::max(), 0,
                          (facts_.numa_peers[gpu] & chosen).size(), facts_.nic_bandwidth[gpu]};
        for (const GpuIndex other : chosen) {
          tie[0] = std::min(tie[0], facts_.link(gpu, other));
          tie[1] += facts_.link(gpu, other);
        }
        if (tie > best_tie) std::tie(best_tie, best) = std::pair(tie, gpu);
      }
      chosen.add(best);
    }
    return chosen;
  }

  bool swap_once(Ranked& best, GpuSet candidates) const {
    const GpuSet before = best.gpus;
    for (const GpuIndex out : before) {
      for (const GpuIndex in : candidates - before) {
        keep_better(best, (before - GpuSet{out}) | GpuSet{in});
      }
    }
    return best.gpus != before;
  }

  void keep_better(Ranked& best, GpuSet gpus) const {
    const Wiring wiring = facts_.measure(gpus);
    Ranked next{gpus,
                {wiring.slowest_link, wiring.bandwidth, -wiring.numa_nodes, wiring.nic_bandwidth}};
    if (!best.gpus.empty() && next.own < best.own) return;
    next.left = worth_left(free_ - gpus);
    const auto order = std::tie(next.own, next.left) <=> std::tie(best.own, best.left);
    const auto has_lower_indices = [&] {
      return (gpus - best.gpus).lowest() < (best.gpus - gpus).lowest();
    };
    if (best.gpus.empty() || std::is_gt(order) || (std::is_eq(order) && has_lower_indices())) {
      best = next;
    }
  }

  std::array<int, 3> worth_left(GpuSet left) const {
    std::array<int, 3> worth{};
    for (const GpuIndex gpu : left) {
      left.remove(gpu);
      for (const GpuIndex peer : left& facts_.nvlink_peers[gpu]) worth[0] += facts_.link(gpu, peer);
      for (const GpuIndex peer : left) worth[1] += facts_.link(gpu, peer);
      worth[2] += (left & facts_.numa_peers[gpu]).size();
    }
    return worth;
  }

  const WiringFacts& facts_;
  GpuSet free_;
  int count_;
  Ranked best_;
};

}  // namespace

WiringFacts::WiringFacts(const Topology& topology) {
  const std::size_t count = topology.gpus.size();
  for (GpuIndex gpu = 0; gpu < count; ++gpu) {
    GpuSet& joined = nvlink_peers.emplace_back(GpuSet{gpu});
    GpuSet& beside = numa_peers.emplace_back();
    for (GpuIndex peer = 0; peer < count; ++peer) {
      links.push_back(topology.links[gpu][peer].bandwidth());
      if (topology.links[gpu][peer].is_nvlink()) joined.add(peer);
      if (topology.gpus[gpu].numa == topology.gpus[peer].numa) beside.add(peer);
    }
    const auto nic = topology.nearest_nic_link(gpu);
    nic_bandwidth.push_back(nic ? nic->bandwidth() : 0);
    if (nic && nic->is_under_one_switch()) near_a_nic.add(gpu);
    if (topology.gpus[gpu].numa) numa_known.add(gpu);
  }
}

Wiring WiringFacts::measure(GpuSet gpus) const {
  Wiring wiring{.slowest_link = gpus.size() > 1 ? std::numeric_limits<int>::max() : 0};
  for (const GpuIndex gpu : gpus) {
    gpus.remove(gpu);
    for (const GpuIndex peer : gpus) {
      wiring.slowest_link = std::min(wiring.slowest_link, link(gpu, peer));
      wiring.bandwidth += link(gpu, peer);
    }
    if ((gpus & numa_peers[gpu]).empty()) ++wiring.numa_nodes;
    wiring.nic_bandwidth += nic_bandwidth[gpu];
  }
  return wiring;
}

std::size_t DeviceChooser::Hash::operator()(const Query& query) const noexcept {
  return query.free.bits() * 67 + static_cast<std::size_t>(query.count);
}

std::optional<DeviceChoice> DeviceChooser::choose(GpuSet free, int count, Locality required) const {
  if (count == 0) return DeviceChoice{};
  if (free.size() < count) return std::nullopt;
  const Query query{free, count, required};
  if (const auto known = cache_.find(query); known != cache_.end()) return known->second;
  if (cache_.size() >= kMaxCachedChoices) cache_.clear();
  return cache_[query] = search(query);
}

std::optional<DeviceChoice> DeviceChooser::search(const Query& query) const {
  const auto& [free, count, required] = query;
  const GpuSet candidates = required.nic ? free & facts_.near_a_nic : free;
  SetSearch search(facts_, free, count);
  if (required.numa && count > 1) {
    for (GpuSet left = candidates & facts_.numa_known; !left.empty();) {
      const GpuSet group = left & facts_.numa_peers[left.lowest()];
      search.search_among(group);
      left = left - group;
    }
  } else {
    search.search_among(candidates);
  }
  // Requiring NVLink needs no separate search: if any set is fully connected by NVLink, the best
  // set is too.
  const GpuSet best = search.best();
  if (best.empty() || !any_choice_meets(best, count, required)) return std::nullopt;
  return DeviceChoice{best, facts_.measure(best)};
}

bool DeviceChooser::any_choice_meets(GpuSet among, int count, Locality required) const {
  if (count > 0 && required.nic && !facts_.near_a_nic.contains(among)) return false;
  if (count < 2) return true;
  for (const GpuIndex gpu : among) {
    const bool one_numa_node = facts_.numa_known.has(gpu) && facts_.numa_peers[gpu].contains(among);
    if (required.numa && !one_numa_node) return false;
    if (required.nvlink && !facts_.nvlink_peers[gpu].contains(among)) return false;
  }
  return true;
}

}  // namespace weft
