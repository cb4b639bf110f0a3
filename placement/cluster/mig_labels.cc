#include "placement/cluster/mig_labels.h"

namespace weft {

std::string_view label_of(const Node& node, std::string_view key) {
  const auto found = node.spec.labels.find(key);
  return found == node.spec.labels.end() ? std::string_view() : found->second;
}

std::string_view mig_layout_of(const Node& node) { return label_of(node, kMigConfigLabel); }

std::string_view mig_state_of(const Node& node) {
  return label_of(node, "nvidia.com/mig.config.state");
}

std::string resource_of_layout(std::string_view layout) { return mig_resource(layout.substr(4)); }

bool has_failed_change(const Node& node) {
  const std::string& wanted = node.spec.mig_change->to;
  return !wanted.empty() && mig_layout_of(node) == wanted && mig_state_of(node) == "failed";
}

bool is_reconfiguring(const Node& node) {
  const std::string_view state = mig_state_of(node);
  if (state == "pending" || state == "rebooting") return true;
  // At first the state label still describes the previous layout, so only the resources can tell.
  const std::string_view layout = mig_layout_of(node);
  if (!node.spec.awaits_mig_layout) return false;
  // A change that has failed may have removed instances that the node still advertises.
  if (has_failed_change(node)) return true;
  if (node.spec.mig_change->is_undone()) return state == "failed";
  if (state == "failed" || !layout.starts_with("all-")) return false;
  const std::vector<Pool>& pools = node.sharing.pools;
  return layout == kMigDisabled ? node.size.gpus == 0 || !pools.empty()
                                : node.size.gpus > 0 || pools.size() != 1 ||
                                      pools[0].resource != resource_of_layout(layout);
}

}  // namespace weft
