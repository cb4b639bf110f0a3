#include "placement/actions/mig_plan.h"

#include <set>
#include <utility>

#include "placement/cluster/mig_labels.h"
#include "placement/search/fit.h"

namespace weft {
namespace {

// Returns the layout that provides `wanted`. The MIG manager's stock layouts are named after the
// single profile that they consist of.
std::optional<std::string> layout_for(const Resources& wanted) {
  std::vector<std::string> layouts;
  if (wanted.gpus > 0) layouts.emplace_back(kMigDisabled);
  for (const auto& [resource, count] : wanted.others) {
    const auto profile = mig_profile_of(resource);
    if (profile) layouts.push_back("all-" + resource.substr(resource.find('-') + 1));
  }
  return layouts.size() == 1 ? std::optional(layouts.front()) : std::nullopt;
}

// How many pods with this request would fit on the node in that layout.
int slots_after(const Node& node, const std::string& layout, const Request& request) {
  const std::int64_t cards = node.sharing.cards.size();
  const auto whole = static_cast<int>(request.resources.gpus);
  if (request.vendor != node.spec.vendor ||
      !node.devices->choose(node.sharing.cards, whole, request.locality)) {
    return 0;
  }
  Request rest = request;
  std::int64_t slots = cards / std::max<std::int64_t>(std::exchange(rest.resources.gpus, 0), 1);
  if (layout != kMigDisabled) {
    const std::string resource = resource_of_layout(layout);
    const auto profile = mig_profile_of(resource);
    const std::string_view strategy = label_of(node, "nvidia.com/mig.strategy");
    const bool offers_by_name =
        strategy.empty() || strategy == "mixed" || node.topology.mode == AgentMode::allocate;
    if (!profile || node.sharing.geometry == nullptr || !offers_by_name ||
        mig_resource(*profile) != resource) {
      return 0;
    }
    slots = cards * node.sharing.geometry->most_of(*profile) / request.resources.other(resource);
    rest.resources.others.erase(resource);
  }
  rest.locality = {};
  return count_slots(node, rest, static_cast<int>(slots));
}

// The node's usage covers capacity that is only reserved. The check of its pods covers those whose
// cards are unknown.
bool has_only_free_gpus(const Node& node, const Cluster& cluster, const Accounting& accounting) {
  const auto has_gpus = [&](const Resources& used) {
    return least_gpu_parts(used, std::nullopt) > 0;
  };
  return !has_gpus(node.usage.resources()) && node.usage.resources().pods < kBlocksWholeNode &&
         std::ranges::none_of(
             accounting.pods_on_node(cluster.id_of(node)),
             [&](const Pod* pod) { return has_gpus(pod->spec.request.resources); });
}

// A failure long after weft's change, as after a reboot, is not that layout's.
bool has_just_failed(const Node& node, Time now) {
  constexpr Duration kLongestChange = 1h;
  return has_failed_change(node) && now < node.spec.reconfigured_at + kLongestChange;
}

const MigPool* find_pool(const Node& node, const Cluster& cluster) {
  const std::vector<MigPool>& pools = cluster.settings().mig_pools;
  const auto pool = std::ranges::find_if(
      pools, [&](const MigPool& each) { return has_all(node.spec.labels, each.selector); });
  return pool == pools.end() || !node.in_pool ? nullptr : &*pool;
}

std::map<std::string, Time> list_recent_failures(const Node& node, Time now) {
  std::map<std::string, Time> failures = node.spec.mig_change->failures;
  std::erase_if(failures,
                [&](const auto& each) { return each.second + kLayoutFailureLasts <= now; });
  if (has_just_failed(node, now)) failures[node.spec.mig_change->to] = now;
  return failures;
}

// The layouts that are not to be tried. One that has failed on a node is taken to be wrong for all
// nodes of that model, unless one of them has it.
class FailedLayouts {
 public:
  FailedLayouts(const Cluster& cluster, Time now) : now_(now) {
    for (const Node& node : cluster.nodes()) {
      for (const auto& [layout, at] : list_recent_failures(node, now)) {
        by_model_.emplace(node.product, layout);
      }
    }
    for (const Node& node : cluster.nodes()) {
      if (by_model_.empty() || mig_state_of(node) != "success" || node.sharing.is_reconfiguring) {
        continue;
      }
      by_model_.erase({node.product, std::string(mig_layout_of(node))});
    }
  }

  bool rules_out(const Node& node, const std::string& layout) const {
    return by_model_.contains({node.product, layout}) ||
           list_recent_failures(node, now_).contains(layout);
  }

 private:
  Time now_;
  std::set<std::pair<std::string, std::string>> by_model_;
};

bool may_reconfigure(const Node& node, const Cluster& cluster, const Accounting& accounting,
                     Time now) {
  const MigPool* pool = find_pool(node, cluster);
  if (pool == nullptr || node.sharing.is_reconfiguring ||
      now < node.spec.reconfigured_at + pool->cooldown || node.spec.vendor != GpuVendor::nvidia ||
      label_of(node, "nvidia.com/mig.capable") == "false" || mig_state_of(node) == "failed" ||
      label_of(node, "nvidia.com/gpu.workload.config").starts_with("vm-")) {
    return false;
  }
  return has_only_free_gpus(node, cluster, accounting);
}

bool differs_from(const Node& node, const std::string& layout) {
  const auto is_mig = [](const Pool& each) { return each.isolation == Isolation::mig; };
  return mig_layout_of(node) != layout &&
         (layout != kMigDisabled || std::ranges::any_of(node.sharing.pools, is_mig));
}

// How many of the pods lack capacity. Some members of a gang may already fit, but a single waiting
// pod is known not to.
int count_lacking(const Cluster& cluster, const Want& want) {
  int lacking = want.count;
  for (const Node& node : cluster.nodes()) {
    if (want.count > 1 && lacking > 0) lacking -= count_slots(node, *want.request, lacking);
  }
  return lacking;
}

struct Supply {
  // Returns the idle nodes to reconfigure for `lacking` pods. If they would not be enough, it
  // returns nullopt and changes nothing.
  std::optional<std::vector<const Node*>> serve(const Request& request, int lacking,
                                                const std::string& layout) {
    std::map<const Node*, double> after = committed;
    const auto draw_on = [&](const Node* node) {
      const int slots = slots_after(*node, layout, request);
      const int taken = std::min(lacking, static_cast<int>((1 - after[node]) * slots + 1e-9));
      if (taken > 0) after[node] += static_cast<double>(taken) / slots;
      lacking -= taken;
      return taken > 0;
    };
    for (const auto& [node, its_layout] : coming) {
      if (its_layout == layout) draw_on(node);
    }
    std::vector<const Node*> chosen;
    for (const Node* node : idle) {
      const bool is_open = lacking > 0 && !coming.contains(node) && differs_from(*node, layout) &&
                           !failed.rules_out(*node, layout);
      if (is_open && draw_on(node)) chosen.push_back(node);
    }
    if (lacking > 0) return std::nullopt;
    committed = std::move(after);
    for (const Node* node : chosen) coming[node] = layout;
    return chosen;
  }

  FailedLayouts failed;
  std::vector<const Node*> idle;
  // The nodes that are being, or will be, reconfigured, with their new layouts.
  std::map<const Node*, std::string> coming;
  // The fraction of each node that earlier wants will use.
  std::map<const Node*, double> committed;
};

}  // namespace

std::vector<MigReconfigure> plan_mig_layouts(const Cluster& cluster, const Accounting& accounting,
                                             std::span<const Want> wants, Time now) {
  Supply supply{{cluster, now}};
  for (const Node& node : cluster.nodes()) {
    if (node.sharing.is_reconfiguring) supply.coming[&node] = mig_layout_of(node);
    if (may_reconfigure(node, cluster, accounting, now)) supply.idle.push_back(&node);
  }
  std::vector<MigReconfigure> reconfigurations;
  // For each request, the smallest pod count that could not be served.
  std::map<Request, int> unmet;
  for (const Want& want : supply.idle.empty() ? std::span<const Want>() : wants) {
    const Request& request = *want.request;
    const auto layout = layout_for(request.resources);
    if (!layout || (unmet.contains(request) && unmet[request] <= want.count)) continue;
    const auto chosen = supply.serve(request, count_lacking(cluster, want), *layout);
    if (!chosen) unmet[request] = want.count;
    for (const Node* node : chosen.value_or(std::vector<const Node*>())) {
      const std::string_view before = mig_layout_of(*node);
      reconfigurations.push_back({node->spec.name,
                                  *layout,
                                  now,
                                  {std::string(before.empty() ? kMigDisabled : before), *layout,
                                   list_recent_failures(*node, now)}});
    }
  }
  return reconfigurations;
}

std::vector<MigReconfigure> plan_mig_restores(const Cluster& cluster, const Accounting& accounting,
                                              Time now) {
  std::vector<MigReconfigure> restores;
  for (const Node& node : cluster.nodes()) {
    if (!has_just_failed(node, now) || find_pool(node, cluster) == nullptr ||
        !has_only_free_gpus(node, cluster, accounting)) {
      continue;
    }
    restores.push_back({node.spec.name,
                        node.spec.mig_change->from,
                        now,
                        {.failures = list_recent_failures(node, now)}});
  }
  return restores;
}

}  // namespace weft
