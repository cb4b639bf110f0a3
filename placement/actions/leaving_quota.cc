#include "placement/actions/leaving_quota.h"

namespace weft {

void LeavingQuota::refund_along_path(QueueId queue, Time now, Statement& view) {
  const auto departing = accounting_.departing_near(queue);
  if (departing.empty()) return;
  const std::vector<QueueId>& path = accounting_.tree()[queue].path;
  Tree& tree = by_top_[path.back()];
  if (tree.revision != accounting_.revision_of(queue) || tree.as_of != now) {
    tree = {accounting_.revision_of(queue), now};
    for (const Pod* pod : departing) {
      const Charge& charge = pod->entry.charge;
      if (charge.limits_only || !pod->is_leaving(now)) continue;
      for (const QueueId id : accounting_.tree()[charge.scope.queue].path) {
        tree.sums[id] += charge.amounts;
      }
    }
  }
  // A refund to a queue counts for its ancestors too.
  refunds_.clear();
  refunds_.reserve(path.size());
  Amounts refunded;
  for (const QueueId id : path) {
    const auto sum = tree.sums.find(id);
    if (sum == tree.sums.end()) continue;
    view.refund(refunds_.emplace_back(Charge{{id}, sum->second.beyond(refunded)}));
    refunded = sum->second;
  }
}

}  // namespace weft
