#include "placement/cluster/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <ranges>
#include "base/text.h"

namespace weft {
namespace {

template <typename T>
bool erase_one(std::vector<T>& items, const T& item) {
  const auto found = std::ranges::find(items, item);
  if (found == items.end()) return false;
  items.erase(found);
  return true;
}

}  // namespace

const Topology* find_topology(const NodeSpec& spec, const Settings& settings) {
  if (spec.topology) return &*spec.topology;
  const auto profile = std::ranges::find_if(
      settings.profiles, [&](const Profile& each) { return has_all(spec.labels, each.selector); });
  return profile == settings.profiles.end() ? nullptr : profile->topology.get();
}

ResolvedTopology resolve_topology(const NodeSpec& spec, const Topology* stated,
                                  std::int64_t capacity) {
  const auto alike = [&](std::string problem) {
    const auto count = std::min(static_cast<std::size_t>(capacity), kMaxGpusPerNode);
    return ResolvedTopology{Topology::alike(count), std::move(problem)};
  };
  if (std::cmp_greater(capacity, kMaxGpusPerNode)) {
    return alike(fmt::format("The node offers {} GPUs; weft uses {} of them, its limit for a node.",
                             capacity, kMaxGpusPerNode));
  }
  if (!spec.topology_error.empty()) {
    return alike(fmt::format(
        "weft treats the node's GPUs as identical, because its topology is unreadable: {}",
        spec.topology_error));
  }

  // A node with no GPUs does not contradict its topology: the device plugin may not have started
  // yet.
  if (stated == nullptr || capacity == 0) return alike("");
  if (capacity > std::ssize(stated->gpus) || capacity < stated->healthy().size()) {
    ResolvedTopology fallback = alike(fmt::format(
        "weft treats the node's GPUs as identical, because {} describes {} and the node has {}.",
        spec.topology ? "its topology" : "the profile that matches it",
        count_of(std::ssize(stated->gpus), "GPU"), count_of(capacity, "GPU")));
    for (const GpuIndex gpu : fallback.topology.healthy() & GpuSet::first(stated->gpus.size())) {
      if (stated->gpus[gpu].healthy == false) fallback.topology.gpus[gpu].healthy = false;
    }
    return fallback;
  }
  return {*stated, ""};
}

std::string find_product(const NodeSpec& spec, const std::string& model) {
  for (const std::string_view key : {"nvidia.com/gpu.product", "amd.com/gpu.product-name"}) {
    if (const auto label = spec.labels.find(key); label != spec.labels.end()) return label->second;
  }
  const auto of_gke = spec.labels.find("cloud.google.com/gke-accelerator");
  return model.empty() && of_gke != spec.labels.end() ? of_gke->second : model;
}

void resolve_model(Node& node, const Settings& settings) {
  const Gpu first = node.topology.gpus.empty() ? Gpu() : node.topology.gpus.front();
  node.product = first.model;
  if (node.product.empty() && node.spec.inventory) {
    const Topology inferred = infer_topology(*node.spec.inventory);
    if (!inferred.gpus.empty()) node.product = inferred.gpus.front().model;
  }
  node.product = std::string(clip(find_product(node.spec, node.product), 63));
  node.models = settings.queues->models_of(node.product);
  node.watts = std::min<std::int64_t>(first.watts.value_or(0), 1'000'000);
  node.cost_per_hour = 0;
  for (const Model& model : std::views::reverse(settings.models)) {
    if (!is_model(node.product, model.match)) continue;
    node.watts = model.watts.value_or(node.watts);
    node.cost_per_hour = model.cost_per_hour.value_or(node.cost_per_hour);
  }
}

void Usage::add(const Allocation& allocation) {
  ++allocations_;
  resources_ += allocation.resources;
  for (const GpuIndex gpu : allocation.gpus& gpus_) extra_owners_.push_back(gpu);
  gpus_ = gpus_ | allocation.gpus;
  if (allocation.slices.empty()) unplaced_ += allocation.resources;
  adjust_slices(allocation, 1);
  ports_.insert(ports_.end(), allocation.ports.begin(), allocation.ports.end());
  if (!allocation.devices->empty()) devices_.push_back(allocation.devices);
}

void Usage::remove(const Allocation& allocation) {
  --allocations_;
  resources_ -= allocation.resources;
  if (allocation.slices.empty()) unplaced_ -= allocation.resources;
  adjust_slices(allocation, -1);
  for (const GpuIndex gpu : allocation.gpus) {
    if (!erase_one(extra_owners_, gpu)) gpus_.remove(gpu);
  }
  for (const HostPort& port : allocation.ports) erase_one(ports_, port);
  if (!allocation.devices->empty()) erase_one(devices_, allocation.devices);
}

void Usage::adjust_slices(const Allocation& allocation, std::int64_t times) {
  if (allocation.slices.empty()) return;
  add_slices(slices_, allocation.slices, times);
  sliced_cards_ = cards_of(slices_);
  for (const auto& [key, amount] : allocation.slices) {
    if (!key.resource.empty()) continue;
    shares_.resize(std::max<std::size_t>(shares_.size(), key.card + 1));
    shares_[key.card] += times * amount;
  }
}

std::int64_t Node::unnamed_gpus() const {
  const bool any = sharing.shares && !usage.unplaced().others.empty();
  const std::int64_t shared = any ? sharing.share_of(0, usage.unplaced()) : 0;
  const std::int64_t whole = usage.resources().gpus - usage.gpus().size();
  // A pod that shares a claim has its cards without being charged for them.
  return (dra.taken ? std::max<std::int64_t>(whole, 0) : whole) +
         (shared + kWholeGpu - 1) / kWholeGpu;
}

bool Node::takes_pods() const {
  return in_pool && std::ranges::none_of(spec.taints, [](const Taint& taint) {
           return taint.key == kCordonTaint || taint.key == "node.kubernetes.io/not-ready" ||
                  taint.key == "node.kubernetes.io/unreachable";
         });
}

FreeResources Node::free_resources() const {
  const Resources& used = usage.resources();
  std::int64_t gpus = size.gpus - used.gpus;
  if (!sharing.gpus_are_slices) gpus = std::min(gpus, free_gpus().size() - unnamed_gpus());
  // The amounts are never negative, so a node that is overcommitted in one resource still accepts a
  // pod that requests none of that resource.
  return {.gpus = std::max<std::int64_t>(gpus, 0),
          .cpu_milli = std::max<std::int64_t>(size.cpu_milli - used.cpu_milli, 0),
          .memory_bytes = std::max<std::int64_t>(size.memory_bytes - used.memory_bytes, 0)};
}

}  // namespace weft
