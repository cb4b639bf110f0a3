#include "placement/binding/visible_capacity.h"

#include <algorithm>
#include <ranges>

#include "placement/cluster/pod_filter.h"
#include "placement/search/fit.h"

namespace weft {

bool VisibleCapacity::is_visible(const Pod& pod, Time now) {
  return pod.phase != Phase::held || now >= pod.nominate_at || !pod.spec.nominated_node.empty();
}

void VisibleCapacity::note_gain(NodeId node, Time now) {
  gained_at_.resize(state_.cluster().nodes().size());
  gained_at_[static_cast<std::size_t>(node)] = now;
}

bool VisibleCapacity::has_lasted(const Pod& pod, Time since, Time now, std::optional<NodeId> only) {
  const Cluster& cluster = state_.cluster();
  // A pod on any node can change what such rules allow, so their past is not known.
  if (!PodFilter(cluster, pod.profile, {.preferences = true}).rules().empty()) return false;

  Statement view = state_.open_statement();
  for (const Pod* holder : holders_ | std::views::values) {
    const bool is_in_view = !only || holder->allocation->node == *only;
    if (is_in_view && (holder == &pod || !is_visible(*holder, now))) {
      view.release(*holder->allocation);
    }
  }
  gained_at_.resize(cluster.nodes().size());
  const auto has_had_capacity = [&](const Node& node) {
    return gained_at_[static_cast<std::size_t>(cluster.id_of(node))] <= since &&
           count_slots(node, pod.spec.request, 1) > 0;
  };
  return only ? has_had_capacity(cluster[*only])
              : std::ranges::any_of(cluster.nodes(), has_had_capacity);
}

}  // namespace weft
