#include "placement/recut.h"

#include <utility>

#include "placement/fit.h"

namespace weft {
namespace {

constexpr std::string_view kWhole = "all-disabled";

std::string_view label_of(const Node& node, std::string_view key) {
  const auto found = node.spec.labels.find(key);
  return found == node.spec.labels.end() ? std::string_view() : found->second;
}

// The MIG manager's stock layouts are named after the one profile that they are made of.
std::optional<std::string> layout_for(const Resources& wanted) {
  std::vector<std::string> layouts;
  if (wanted.gpus > 0) layouts.emplace_back(kWhole);
  for (const auto& [resource, count] : wanted.others) {
    const auto profile = mig_profile_of(resource);
    if (profile) layouts.push_back("all-" + resource.substr(resource.find('-') + 1));
  }
  return layouts.size() == 1 ? std::optional(layouts.front()) : std::nullopt;
}

std::string resource_of(std::string_view layout) { return mig_resource(layout.substr(4)); }

// How many such pods the node would hold in that layout.
int slots_after(const Node& node, const std::string& layout, const Request& request) {
  const std::int64_t cards = node.sharing.cards.size();
  Request rest = request;
  std::int64_t slots = cards / std::max<std::int64_t>(std::exchange(rest.resources.gpus, 0), 1);
  if (layout != kWhole) {
    const std::string resource = resource_of(layout);
    const auto profile = mig_profile_of(resource);
    if (!profile || node.sharing.geometry == nullptr ||
        label_of(node, "nvidia.com/mig.strategy") == "single" ||
        mig_resource(*profile) != resource) {
      return 0;
    }
    slots = cards * node.sharing.geometry->most_of(*profile) / request.resources.other(resource);
    rest.resources.others.erase(resource);
  }
  rest.locality = {};
  return count_slots(node, rest, static_cast<int>(slots));
}

bool may_recut(const Node& node, const Cluster& cluster, const Books& books,
               const std::string& layout, Time now) {
  const std::vector<RecutPool>& pools = cluster.settings().recut;
  const auto pool = std::ranges::find_if(
      pools, [&](const RecutPool& each) { return has_all(node.spec.labels, each.selector); });
  if (pool == pools.end() || !node.in_pool || node.sharing.is_being_cut ||
      node.spec.vendor != GpuVendor::nvidia || label_of(node, kMigConfigLabel) == layout ||
      label_of(node, "nvidia.com/mig.capable") == "false" ||
      now < node.spec.recut_at + pool->cooldown) {
    return false;
  }
  const auto is_mig = [](const Pool& each) { return each.isolation == Isolation::mig; };
  if (layout == kWhole && std::ranges::none_of(node.sharing.pools, is_mig)) return false;
  // The sums take in room that is only kept; the tenants, pods whose cards are not known.
  const auto has_gpus = [&](const Resources& used) {
    return least_gpu_parts(used, std::nullopt) > 0;
  };
  return !has_gpus(node.usage.resources()) && node.usage.resources().pods < kClosesANode &&
         std::ranges::none_of(
             books.tenants(cluster.id_of(node)),
             [&](const Pod* pod) { return has_gpus(pod->spec.request.resources); });
}

}  // namespace

bool is_being_cut(const Node& node) {
  const std::string_view state = label_of(node, "nvidia.com/mig.config.state");
  if (state == "pending" || state == "rebooting") return true;
  // At first the state is still that of the last cut, so only the resources can tell.
  const std::string_view layout = label_of(node, kMigConfigLabel);
  if (!node.spec.awaits_cut || !layout.starts_with("all-")) return false;
  return layout == kWhole ? node.size.gpus == 0 || !node.sharing.pools.empty()
                          : node.size.other(resource_of(layout)) == 0;
}

std::vector<NodeRecut> plan_recuts(const Cluster& cluster, const Books& books,
                                   std::span<const Want> wants, Time now) {
  std::vector<NodeRecut> recuts;
  std::map<const Node*, std::string> coming;
  std::map<const Node*, double> spoken_for;  // The part of each that earlier wants will take.
  for (const Node& node : cluster.nodes()) {
    if (node.sharing.is_being_cut) coming[&node] = label_of(node, kMigConfigLabel);
  }
  for (const auto& [request, count] : wants) {
    const auto layout = layout_for(request->resources);
    if (!layout) continue;
    std::map<const Node*, double> after = spoken_for;
    std::vector<const Node*> chosen;
    int lacking = count;
    const auto draw_on = [&, &request = request](const Node& node) {
      const int slots = slots_after(node, *layout, *request);
      const int taken = std::min(lacking, static_cast<int>((1 - after[&node]) * slots + 1e-9));
      if (taken > 0) after[&node] += static_cast<double>(taken) / slots;
      lacking -= taken;
      return taken > 0;
    };
    for (const Node& node : cluster.nodes()) {
      if (count > 1 && lacking > 0) lacking -= count_slots(node, *request, lacking);
    }
    for (const auto& [node, its_layout] : coming) {
      if (its_layout == *layout) draw_on(*node);
    }
    for (const Node& node : cluster.nodes()) {
      if (lacking > 0 && !coming.contains(&node) && may_recut(node, cluster, books, *layout, now) &&
          draw_on(node)) {
        chosen.push_back(&node);
      }
    }
    if (lacking > 0) continue;
    spoken_for = std::move(after);
    for (const Node* node : chosen) {
      recuts.push_back({node->spec.name, coming[node] = *layout, now});
    }
  }
  return recuts;
}

}  // namespace weft
