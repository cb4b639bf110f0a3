#include "sim/baseline_placer.h"

#include <algorithm>
#include <cmath>

#include "placement/search/fit.h"

namespace weft::sim {

BaselinePlacer::BaselinePlacer(const Scenario& scenario, Policy policy)
    : policy_(policy), cluster_(make_cluster(scenario)), free_(cluster_.nodes().size()) {
  for (const Node& node : cluster_.nodes()) {
    measure(cluster_.id_of(node));
    largest_.gpu_parts = std::max(largest_.gpu_parts, node.usable_cards() * kWholeGpu);
    largest_.cpu_milli = std::max(largest_.cpu_milli, node.size.cpu_milli);
  }
}

std::optional<std::vector<Allocation>> BaselinePlacer::place(const Job& job) {
  std::vector<Allocation> allocations;
  for (const Member& member : job.members) {
    const Request& request = member.spec.request;
    const std::int64_t parts = job.members.size() == 1
                                   ? job.gpu_parts
                                   : least_gpu_parts(request.resources, request.isolation);
    const std::optional<NodeId> node = choose_node(request, parts);
    if (!node) {
      for (const Allocation& allocation : allocations) release(allocation);
      return std::nullopt;
    }
    cluster_.allocate(allocations.emplace_back(choose_cards(*node, request)));
    measure(*node);
  }
  return allocations;
}

bool BaselinePlacer::could_place(const Job& job) {
  const auto allocations = place(job);
  if (!allocations) return false;
  for (const Allocation& allocation : *allocations) release(allocation);
  return true;
}

void BaselinePlacer::release(const Allocation& allocation) {
  cluster_.release(allocation);
  measure(allocation.node);
}

// Among equals the first node wins.
std::optional<NodeId> BaselinePlacer::choose_node(const Request& request,
                                                  std::int64_t gpu_parts) const {
  const Resources& wanted = request.resources;
  std::optional<NodeId> best;
  double best_score = 0;
  for (std::size_t i = 0; i < free_.size(); ++i) {
    const Free& free = free_[i];
    if (wanted.gpus > free.whole_gpus || wanted.cpu_milli > free.cpu_milli ||
        wanted.memory_bytes > free.memory_bytes) {
      continue;
    }
    const double own = score({free.gpu_parts - gpu_parts, free.cpu_milli - wanted.cpu_milli});
    if (best && own <= best_score) continue;
    if (find_obstacle(cluster_.nodes()[i], request) != Obstacle::none) continue;
    best = static_cast<NodeId>(i);
    best_score = own;
  }
  return best;
}

// Higher is better. Best fit is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023):
// CPU and GPUs count equally, each against the largest node's, in whole points out of 100.
double BaselinePlacer::score(const Free& left) const {
  const double free_share =
      (static_cast<double>(left.cpu_milli) / static_cast<double>(largest_.cpu_milli) +
       static_cast<double>(left.gpu_parts) / static_cast<double>(largest_.gpu_parts)) /
      2;
  return policy_ == Policy::spread ? free_share : std::trunc((1 - free_share) * 100);
}

// Whole GPUs are taken in index order. A share goes to the fullest card that can hold it, or to the
// emptiest, depending on the policy.
Allocation BaselinePlacer::choose_cards(NodeId id, const Request& request) const {
  const Node& node = cluster_[id];
  const Resources& wanted = request.resources;
  Allocation allocation{id, wanted, {}, request.ports};
  if (takes_slices(node, request)) {
    allocation.slices = SliceAllocator(node).allocate(request)->slices;
  }
  if (!node.sharing.gpus_are_slices) {
    const auto count = static_cast<int>(wanted.gpus);
    for (const GpuIndex gpu : node.free_gpus()) {
      if (allocation.gpus.size() < count) allocation.gpus.add(gpu);
    }
    if (request.locality != Locality()) {
      allocation.gpus = node.devices->choose(node.free_gpus(), count, request.locality)->gpus;
    }
  }
  const auto is_share = [](const auto& slice) { return slice.first.resource.empty(); };
  if (std::erase_if(allocation.slices, is_share) == 0) return allocation;

  const auto left = [&](GpuIndex card) { return kWholeGpu - node.usage.shared_parts(card); };
  std::optional<GpuIndex> best;
  for (const GpuIndex card : node.healthy - node.usage.gpus()) {
    if (left(card) < node.sharing.share_of(card, wanted)) continue;
    if (!best ||
        (policy_ == Policy::spread ? left(card) > left(*best) : left(card) < left(*best))) {
      best = card;
    }
  }
  allocation.slices[{*best, "", request.serves}] = node.sharing.share_of(*best, wanted);
  return allocation;
}

void BaselinePlacer::measure(NodeId id) {
  const Node& node = cluster_[id];
  const FreeResources free = node.free_resources();
  free_[static_cast<std::size_t>(id)] = {
      node.usable_cards() * kWholeGpu - node.parts_of(node.usage.resources()), free.cpu_milli,
      free.memory_bytes, free.gpus};
}

}  // namespace weft::sim
