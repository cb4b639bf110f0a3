#include "placement/search/usable_nodes.h"

#include <algorithm>
#include <set>
#include <utility>

#include "placement/search/fit.h"

namespace weft {

const UsableNodes::Summary& UsableNodes::of(Request request) {
  if (as_of_ != cluster_.last_node_change()) summaries_.clear();
  as_of_ = cluster_.last_node_change();
  request.resources.cpu_milli = request.resources.memory_bytes = 0;
  const auto [entry, is_new] = summaries_.try_emplace(std::move(request));
  Summary& summary = entry->second;
  if (!is_new) return summary;

  std::set<Dimensions> kinds;
  for (const Node& node : cluster_.nodes()) {
    // A cordoned or unreachable node still counts, since it is expected to come back.
    const bool is_reserved_for_others =
        node.takes_pods() && find_obstacle(node, entry->first) == Obstacle::taint;
    if (is_reserved_for_others || !could_ever_hold(node, entry->first)) continue;
    ++summary.count;
    kinds.insert(node.models);
  }
  summary.gpu_kinds.assign(kinds.begin(), kinds.end());
  return summary;
}

}  // namespace weft
