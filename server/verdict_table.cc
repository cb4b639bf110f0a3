#include "server/verdict_table.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// All of kube-scheduler waits meanwhile. A write that takes longer is erased, and made again.
constexpr Duration kLongestWaitForClaims = 1s;

}  // namespace

void VerdictTable::publish(Scheduler& scheduler) {
  if (!scheduler.started()) return;
  std::vector<VerdictChange> changes = scheduler.take_verdict_changes();
  std::shared_ptr<const NodeNames> names;
  const Cluster& cluster = scheduler.cluster();
  if (std::exchange(nodes_as_of_, cluster.last_topology_change()) !=
      cluster.last_topology_change()) {
    NodeNames existing;
    for (const Node& node : cluster.nodes()) {
      if (node.exists) existing.insert(node.spec.name);
    }
    names = std::make_shared<NodeNames>(std::move(existing));
  }

  // The lock is given up now and then, so that a large batch delays no call.
  constexpr std::size_t kChangesAtOnce = 256;
  for (std::span rest(changes); !rest.empty();) {
    const std::span some = rest.first(std::min(rest.size(), kChangesAtOnce));
    rest = rest.subspan(some.size());
    const std::scoped_lock lock(mutex_);
    for (auto& [uid, verdict] : some) {
      if (verdict) {
        by_uid_[uid] = *std::move(verdict);
      } else {
        by_uid_.erase(uid);
      }
    }
  }
  const std::scoped_lock lock(mutex_);
  if (names) node_names_.swap(names);
  is_started_ = true;
  is_behind_ = scheduler.is_behind();
  has_changed_.notify_all();
}

bool VerdictTable::is_started() const {
  const std::scoped_lock lock(mutex_);
  return is_started_;
}

bool VerdictTable::contains(const std::string& uid) const {
  const std::scoped_lock lock(mutex_);
  return by_uid_.contains(uid);
}

std::optional<Verdict> VerdictTable::find(const std::string& uid, Duration patience) const {
  std::unique_lock lock(mutex_);
  if (!is_started_) return Verdict{.refusal = kStillListing};
  auto found = by_uid_.cend();
  const auto is_final = [&] {
    found = by_uid_.find(uid);
    return is_behind_ || (found != by_uid_.end() && !found->second.is_provisional);
  };
  if (!is_final() && patience > 0s) has_changed_.wait_for(lock, patience, is_final);
  has_changed_.wait_for(lock, kLongestWaitForClaims, [&] {
    found = by_uid_.find(uid);
    return found == by_uid_.end() || !found->second.awaits_a_write;
  });
  return found == by_uid_.end() ? std::nullopt : std::optional(found->second);
}

std::shared_ptr<const VerdictTable::NodeNames> VerdictTable::node_names() const {
  const std::scoped_lock lock(mutex_);
  return node_names_;
}

}  // namespace weft
