// Who has room where, at whose expense: keeps the accounts, the ledger and the nodes' lists of
// tenants in step with the pods.
#pragma once

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "placement/cluster/cluster.h"
#include "placement/state/gang.h"

namespace weft {

class Accounting {
 public:
  // A tenant in brief, for a pass over all of them.
  struct Stay {
    Time ends_by;         // As it was when the pod was last entered.
    FreeResources takes;  // Its GPUs in parts.
    const Pod* pod = nullptr;
  };

  explicit Accounting(Cluster& cluster) : cluster_(cluster) {}

  // After the settings changed. Every pod and gang must then be entered again.
  void reopen();
  // After the nodes changed. Returns a warning, if the guarantees do not fit.
  std::string measure_capacity();
  void pass_time(Time now);
  Time now() const { return now_; }

  // After any change to the pod's claim or terms, to its being bound, or to its node.
  void enter(Pod& pod);
  // For the room that it keeps.
  void enter(Gang& gang);
  void strike(Gang& gang);

  // Counts the time since `copy` was saved for the pods that are still there. Then metering starts.
  void start_metering(const LedgerCopy& copy);
  // Nothing if nothing was used since the last call.
  std::optional<LedgerCopy> take_ledger_changes();
  // The pages that may be newer than those saved.
  std::map<PageId, std::vector<LedgerRow>> open_pages() const {
    return Ledger(ledger_).open_pages(now_);
  }

  Accounts& accounts() { return accounts_; }
  const Accounts& accounts() const { return accounts_; }
  const QueueTree& tree() const { return accounts_.tree(); }

  // The pods that have a claim on the node, by arrival.
  std::span<Pod* const> pods_on_node(NodeId node) const;
  // The same, the soonest to end first, and then the smallest.
  std::span<const Stay> stays(NodeId node) const;
  std::vector<Pod*> all_pods() const;
  std::int64_t count_pods() const { return count_; }
  // Those that are terminating, or chosen to be evicted.
  const std::map<std::uint64_t, Pod*>& departing() const { return departing_; }
  const std::unordered_set<const Pod*>& with_peer_rules() const { return with_peer_rules_; }

  // The pods of lower priority that the queue is charged for, in the order of `all_pods`.
  std::vector<Pod*> list_lower(QueueId queue, std::int32_t priority) const;
  // Their charge, if there are any.
  std::optional<Charge> sum_lower(QueueId queue, std::int32_t priority) const;

 private:
  // A queue's pods of one priority.
  struct Tier {
    std::unordered_set<Pod*> pods;
    Amounts use;
  };
  using Tiers = std::map<std::pair<QueueId, std::int32_t>, Tier>;

  std::ranges::subrange<Tiers::const_iterator> tiers_below(QueueId queue,
                                                           std::int32_t priority) const;
  void strike(Pod& pod);
  void move_in(Pod& pod);
  Time last_end_on(NodeId node) const;
  void charge(Pod& pod);
  QueueId queue_of(const Pod& pod) const;
  std::optional<Meter> meter_for(const Pod& pod) const;

  Cluster& cluster_;
  Accounts accounts_;
  Ledger ledger_;
  Time now_;
  bool metering_ = false;
  std::vector<std::vector<Pod*>> pods_by_node_;
  std::vector<std::vector<Stay>> stays_;
  std::int64_t count_ = 0;
  std::map<std::uint64_t, Pod*> departing_;
  std::unordered_set<const Pod*> with_peer_rules_;
  Tiers tiers_;
};

}  // namespace weft
