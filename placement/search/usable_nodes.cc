#include "placement/search/usable_nodes.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "placement/search/fit.h"

namespace weft {

bool UsableNodes::ByRulesAndGpus::operator()(const Request& a, const Request& b) const {
  const auto key = [](const Request& each) {
    return std::tie(each.resources.gpus, each.resources.others, each.vendor, each.spot,
                    each.isolation, each.rules, each.claims);
  };
  return key(a) < key(b);
}

const UsableNodes::Summary& UsableNodes::of(const Request& request) {
  if (as_of_ != cluster_.last_node_change()) summaries_.clear();
  as_of_ = cluster_.last_node_change();
  const auto [entry, is_new] = summaries_.try_emplace(request);
  Summary& summary = entry->second;
  if (!is_new) return summary;

  const Request general = without_size(request);
  cluster_.count_steps(std::ssize(cluster_.nodes()));
  std::set<Dimensions> kinds;
  for (const Node& node : cluster_.nodes()) {
    // A cordoned or unreachable node still counts, since it is expected to come back.
    const bool is_reserved_for_others =
        node.takes_pods() && find_obstacle(node, general) == Obstacle::taint;
    if (is_reserved_for_others || !could_ever_hold(node, general)) continue;
    ++summary.count;
    kinds.insert(node.models);
    summary.products.insert(node.product);
  }
  summary.gpu_kinds.assign(kinds.begin(), kinds.end());
  return summary;
}

}  // namespace weft
