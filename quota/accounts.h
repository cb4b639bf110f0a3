// Tracks each queue's usage. From that it derives how much more a queue may use, what can be
// reclaimed from it, and the fair-share order of the queues.
#pragma once

#include <memory>

#include "quota/queue_tree.h"

namespace weft {

// The queue that a workload is charged to, and the quota rules that apply to the workload.
struct QuotaScope {
  QueueId queue = kNoQueue;  // With kNoQueue, nothing is charged.
  // The workload cannot be evicted, so it must fit within the guarantee.
  bool non_preemptible = false;
  // When reclaiming: the queue whose guarantee the workload must stay within.
  QueueId within = kNoQueue;
  bool by_gpus = true;  // When reclaiming: the workload has GPUs, so only GPU guarantees limit it.
  // When reclaiming: the workload takes only GPU models that the queue is guaranteed by name, so
  // the queue's guarantee of GPUs in general does not limit it.
  bool by_model = false;
  // When reclaiming: the queue may evict its own pods to get within that guarantee.
  bool may_shrink = false;
};

struct Charge {
  QuotaScope scope;
  Amounts amounts;
  bool limits_only = false;  // The charge counts toward the limits, but not toward the guarantees.
};

// How much more may be charged under one QuotaScope.
struct Headroom {
  struct Bound {
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
    std::int64_t used = 0;
    QueueId queue = kNoQueue;
    bool is_guarantee = false;

    std::int64_t left() const { return most - used; }
  };

  std::vector<Bound> bounds;   // The tightest bound in each dimension.
  Dimensions only_models = 0;  // If not zero, the GPUs must be of one of these models.

  std::optional<Dimension> find_excess(const Amounts& more) const;
  // The GPU parts left for GPUs that match all of `models`.
  std::int64_t gpus_left(Dimensions models) const;
  void spend(const Amounts& amounts);
};

// A queue's fair-share sort key among its siblings, for each level from the top of the tree. Lower
// is scheduled first.
using Standing = std::vector<std::pair<int, double>>;

// The GPU-hours that each queue used above its guarantee, with exponential decay, keyed by
// Queue::key.
using RecentUse = std::map<std::string, double>;

class Accounts {
 public:
  Accounts() { configure(std::make_shared<QueueTree>(), 24h); }

  // Drops all charges, but keeps the recent usage.
  void configure(std::shared_ptr<const QueueTree> tree, Duration half_life);
  // Scales the guarantees down if they exceed `capacity`, and returns a warning in that case.
  std::string set_capacity(const Amounts& capacity);
  void pass_time(Time now);

  void add(const Charge& charge) { adjust(charge, 1); }
  void remove(const Charge& charge) { adjust(charge, -1); }

  const QueueTree& tree() const { return *tree_; }
  const Amounts& use(QueueId queue) const { return accounts_[queue].use; }
  const Bounds& guarantee(QueueId queue) const { return accounts_[queue].guarantee; }
  // The queue's own limit, raised by its active grants.
  std::optional<std::int64_t> limit(QueueId queue, Dimension dimension) const;

  Headroom headroom(const QuotaScope& scope) const;
  // Whether the queue has any guarantee for the kind of resources that `work` uses.
  bool has_guarantee_for(QueueId queue, const Amounts& work) const;
  bool stays_within_guarantee(const QuotaScope& scope, const Amounts& work) const;
  // Whether `work` would exceed the queue's guarantee for some GPU model if all its GPUs were of
  // that model.
  bool exceeds_some_model(QueueId queue, const Amounts& work) const;
  // Whether the queue exceeds a guarantee that would limit `work` by more than `work` itself.
  bool borrows_more_than(const QuotaScope& scope, const Amounts& work) const;
  // Whether `preemptor` may reclaim `victim` as borrowed capacity. That is so if the eviction takes
  // no queue below its guarantee, among the queues that contain the victim but not the preemptor.
  bool can_reclaim(const Charge& victim, const QuotaScope& preemptor) const;
  // The queue's standing if its next gang requests `gpu_parts`.
  Standing standing(QueueId queue, std::int64_t gpu_parts = 0) const;

  RecentUse recent_use() const;
  void restore(const RecentUse& recent, Time as_of);

 private:
  struct Account {
    Amounts use;
    Amounts non_preemptible_use;
    Amounts limits_only;
    Bounds guarantee;
    double recent = 0;
  };

  void adjust(const Charge& charge, std::int64_t sign);
  void bound_by_guarantee(Headroom& headroom, const QuotaScope& scope, const Amounts& use) const;
  Headroom headroom_in_guarantee(const QuotaScope& scope) const;
  bool has_borrowed_for(QueueId queue, const Amounts& victim, QueueId preemptor) const;
  static double borrowed_gpus(const Account& account);
  double decay(Duration elapsed) const;

  std::shared_ptr<const QueueTree> tree_;
  std::vector<Account> accounts_;
  Duration half_life_{};
  Time now_;
};

}  // namespace weft
