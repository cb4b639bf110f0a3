#include "placement/actions/anti_affinity.h"

#include <set>

namespace weft {

std::vector<NodeId> find_repelled_nodes(const Cluster& cluster, const Accounting& accounting,
                                        const Pod& pod, std::span<const Neighbour> reserved) {
  // The node label keys and values that the pod must avoid.
  std::set<std::pair<std::string_view, std::string_view>> closed;
  const auto apply_rules = [&](const Pod& owner, const Pod& other, NodeId node) {
    for (const PeerRule& rule : owner.membership().peer_rules) {
      const auto value = cluster[node].spec.labels.find(rule.node_label);
      if (rule.repels && value != cluster[node].spec.labels.end() &&
          owner.spec.ref.ns == other.spec.ref.ns && rule.selects(other.membership().labels)) {
        closed.emplace(value->first, value->second);
      }
    }
  };
  const auto check_pair = [&](const Pod& other, NodeId node) {
    if (other.gang == pod.gang || !other.spec.ours || other.spec.terminating) return;
    apply_rules(pod, other, node);
    apply_rules(other, pod, node);
  };
  if (pod.membership().peer_rules.empty()) {
    for (const Pod* other : accounting.with_peer_rules()) {
      check_pair(*other, other->allocation->node);
    }
  } else {
    for (const Pod* other : accounting.all_pods()) check_pair(*other, other->allocation->node);
  }
  for (const auto& [other, node] : reserved) check_pair(*other, node);

  std::vector<NodeId> repelled;
  if (closed.empty()) return repelled;
  for (const Node& node : cluster.nodes()) {
    const auto is_closed = [&](const auto& label) {
      return closed.contains({label.first, label.second});
    };
    if (std::ranges::any_of(node.spec.labels, is_closed)) repelled.push_back(cluster.id_of(node));
  }
  return repelled;
}

}  // namespace weft
