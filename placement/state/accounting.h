// Keeps the queues' usage, the ledger and the per-node indexes of pods in step with the pods.
#pragma once

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "placement/cluster/cluster.h"
#include "placement/cluster/node_bits.h"
#include "placement/state/gang.h"

namespace weft {

// The queue of a bound pod that has no usable recorded queue: the one that a new pod would get. If
// the pod names a queue that is closed to it, that is its namespace's.
QueueId find_fallback_queue(const QueueTree& tree, const PodSpec& pod);

// A GPU pod that another scheduler has placed on one of weft's nodes, although it is in a queue's
// namespace or names a queue. It is shown with that queue, and not charged to it.
struct Bypass {
  const Pod* pod = nullptr;
  QueueId queue = kNoQueue;
  std::int64_t gpu_parts = 0;
};

class Accounting {
 public:
  explicit Accounting(Cluster& cluster) : cluster_(cluster) {}

  // Forgets every charge after the settings have changed. Every pod must then be updated.
  void reopen();
  // Call this after the nodes have changed. Returns a warning if the guarantees do not fit.
  std::string measure_capacity();
  void pass_time(Time now);
  Time now() const { return now_; }

  // Call this after any change to the pod's allocation, terms, node, binding or eviction.
  void update(Pod& pod);

  // These numbers change whenever the pods on the node do, or the usage of any queue that is under
  // the same top-level queue. A tentative change in a Statement does not count.
  std::uint64_t revision_of(NodeId node) const;
  std::uint64_t revision_of(QueueId queue) const;
  std::uint64_t count_revisions() const { return revisions_; }
  void revise(NodeId node);
  void revise(QueueId queue);

  // Starts metering, after counting the time since `copy` was saved for the pods that still exist.
  void start_metering(const LedgerCopy& copy);
  void record_measured(const Meter& meter, Duration idle_time, std::int64_t joules);
  // Returns nothing if nothing was used since the last call.
  std::optional<LedgerCopy> take_ledger_changes();
  // The pages that may be newer than the saved ones.
  std::map<PageId, std::vector<LedgerRow>> open_pages() const {
    return Ledger(ledger_).open_pages(now_);
  }

  const Ledger& ledger() const { return ledger_; }
  Accounts& accounts() { return accounts_; }
  const Accounts& accounts() const { return accounts_; }
  const QueueTree& tree() const { return accounts_.tree(); }

  // The pods that have an allocation on the node, by arrival.
  std::span<Pod* const> pods_on_node(NodeId node) const;
  // All the pods that have an allocation, node by node.
  std::vector<Pod*> all_pods() const;
  std::int64_t count_pods() const { return count_; }
  // The pods that are terminating or chosen as victims, by arrival.
  const std::map<std::uint64_t, Pod*>& departing() const { return departing_; }

  // It rises whenever a pod becomes one of those.
  std::uint64_t count_departures() const { return departures_; }
  // Those of them that are charged to the same top-level queue as that one.
  auto departing_near(QueueId queue) const {
    const QueueId top = tree()[queue].path.back();
    return std::ranges::subrange(departing_by_top_.lower_bound({top, 0}),
                                 departing_by_top_.lower_bound({top + 1, 0})) |
           std::views::values;
  }

  // Scavengers, and the pods of idle jobs.
  const std::map<std::uint64_t, Pod*>& first_victims() const { return first_victims_; }
  const std::map<std::uint64_t, Pod*>& movable() const { return movable_; }        // All are bound.
  const std::map<std::uint64_t, Bypass>& bypassing() const { return bypassing_; }  // By arrival.
  // The queue's pods of lower priority and all first victims, in the order of `all_pods`.
  std::vector<Pod*> list_lower(QueueId queue, std::int32_t priority) const;
  // The queue's pods of that priority or lower, in no order.
  std::vector<Pod*> list_up_to(QueueId queue, std::int32_t priority) const;
  // The nodes of the pods of the queue and of those below it.
  NodeBits list_nodes_under(QueueId queue) const;
  // What the queue is charged for its pods of lower priority, if there are any.
  std::optional<Charge> sum_lower(QueueId queue, std::int32_t priority) const;

 private:
  // A queue's pods of one priority.
  struct Tier {
    std::unordered_set<Pod*> pods;
    std::map<NodeId, int> pods_by_node;
    Amounts use;
  };
  using Tiers = std::map<std::pair<QueueId, std::int32_t>, Tier>;

  std::ranges::subrange<Tiers::const_iterator> tiers_below(QueueId queue,
                                                           std::int32_t priority) const;
  void remove(Pod& pod);
  void add_to_node(Pod& pod);
  Time last_end_on(NodeId node, Time Pod::Entry::* end) const;
  void charge(Pod& pod);
  void note_bypass(const Pod& pod);
  QueueId queue_of(const Pod& pod) const;
  std::optional<Meter> meter_for(const Pod& pod) const;

  Cluster& cluster_;
  Accounts accounts_;
  Ledger ledger_;
  Time now_;
  bool metering_ = false;
  std::vector<std::vector<Pod*>> pods_by_node_;
  std::uint64_t departures_ = 0;
  std::uint64_t revisions_ = 0;
  std::uint64_t all_queues_revised_ = 0;
  std::vector<std::uint64_t> queue_revisions_;  // Only those of the top-level queues are used.
  std::vector<std::uint64_t> node_revisions_;
  std::int64_t count_ = 0;
  std::map<std::uint64_t, Pod*> departing_;
  std::map<std::pair<QueueId, std::uint64_t>, Pod*> departing_by_top_;
  std::map<std::uint64_t, Pod*> first_victims_;
  std::map<std::uint64_t, Pod*> movable_;
  std::map<std::uint64_t, Bypass> bypassing_;
  Tiers tiers_;
};

}  // namespace weft
