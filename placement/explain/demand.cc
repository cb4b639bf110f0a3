#include "placement/explain/demand.h"

#include <algorithm>
#include <map>

namespace weft {

std::vector<Demand> count_demand(const State& state, UsableNodes& usable_nodes) {
  const QueueTree& tree = state.accounting().tree();
  std::map<std::pair<std::string_view, std::string_view>, Demand> sums;
  for (const auto& [uid, pod] : state.pods()) {
    if (!pod.spec.ours || pod.gpus_asked() == 0) continue;
    if (const QueueId queue = pod.entry.charge.scope.queue; pod.allocation && queue != kNoQueue) {
      const Node& node = state.cluster()[pod.allocation->node];
      sums[{tree[queue].spec.name, node.product}].used_gpus +=
          to_gpus(node.parts_of(pod.allocation->resources));
    } else if (pod.waits() && is_cured_by_waiting(pod.reason())) {
      const std::set<std::string>& models = usable_nodes.of(pod.spec.request).products;
      const std::string_view model = models.size() == 1 ? *models.begin() : kSeveralModels;
      Demand& sum = sums[{pod.gang->queue_name, model}];
      sum.waiting_gpus += pod.gpus_asked();
      sum.oldest_wait = std::max(sum.oldest_wait, state.accounting().now() - pod.spec.created);
    }
  }
  std::vector<Demand> all;
  for (auto& [key, sum] : sums) {
    sum.queue = key.first;
    sum.model = key.second;
    all.push_back(std::move(sum));
  }
  return all;
}

}  // namespace weft
