// Tracks each queue's usage. From that it derives how much more a queue may use, what can be
// reclaimed from it, and the fair-share order of the queues.
#pragma once

#include <memory>

#include "quota/headroom.h"

namespace weft {

// The queue that a workload is charged to, and the quota rules that apply to the workload.
struct QuotaScope {
  QueueId queue = kNoQueue;  // With kNoQueue, nothing is charged.
  // The workload cannot be evicted, so it must fit within the guarantee.
  bool non_preemptible = false;
  // When reclaiming: the queue whose guarantee the workload must stay within.
  QueueId within = kNoQueue;
  bool by_gpus = true;  // When reclaiming: the workload has GPUs, so only GPU guarantees limit it.
  // When reclaiming: the queue may evict its own pods to get within that guarantee.
  bool may_shrink = false;
};

struct Charge {
  QuotaScope scope;
  Amounts amounts;
  bool limits_only = false;  // The charge counts toward the limits, but not toward the guarantees.
};

// Some GPUs that a workload asks for, before it is placed.
struct GpuDemand {
  std::int64_t parts = 0;
  // The kinds of GPU that it could get, each as the models that its product label matches.
  std::span<const Dimensions> kinds;
};

// How much of a workload its queue has borrowed.
enum class Borrowed : std::uint8_t { none, partly, wholly };

// A queue's fair-share sort key among its siblings, for each level from the top of the tree. Lower
// is scheduled first.
using Standing = std::vector<std::pair<int, double>>;

// The GPU-hours that each queue used above its guarantee, with exponential decay, keyed by
// Queue::key.
using RecentUse = std::map<std::string, double>;

// Why a queue admits nothing new: it or an ancestor is paused, or is past its budget.
struct QueueStop {
  QueueId queue = kNoQueue;
  Time until = kNever;  // When the budget's period ends.

  bool is_pause() const { return until == kNever; }
};

class Accounts {
 public:
  Accounts() { configure(std::make_shared<QueueTree>(), 24h); }

  // Drops all charges, but keeps the recent usage.
  void configure(std::shared_ptr<const QueueTree> tree, Duration half_life);
  // Returns a warning if the guarantees exceed `capacity`. They are then scaled down for the order
  // of the queues, and for nothing else.
  std::string set_capacity(const Amounts& capacity);
  void pass_time(Time now);

  void add(const Charge& charge) { adjust(charge, 1); }
  void remove(const Charge& charge) { adjust(charge, -1); }

  const QueueTree& tree() const { return *tree_; }
  const Amounts& use(QueueId queue) const { return accounts_[queue].use; }
  // What counts toward the queue's limit and not toward its guarantee, as scavenger work does.
  const Amounts& use_of_limit_only(QueueId queue) const { return accounts_[queue].limits_only; }
  GuaranteeUse guarantee_use(QueueId queue) const { return {(*tree_)[queue], use(queue)}; }
  // The queue's own limit, raised by its active grants.
  std::optional<std::int64_t> limit(QueueId queue, Dimension dimension) const;

  Headroom headroom(const QuotaScope& scope) const;

  // Of several stops, this finds the one that lasts longest.
  std::optional<QueueStop> find_stop(QueueId queue) const;
  // Says which queues are past their budgets, and until when. Returns whether that has changed.
  bool set_spent_budgets(std::map<QueueId, Time> resets_at);
  // Whether that has not been said since the queues were configured.
  bool has_unmeasured_budgets() const { return has_unmeasured_budgets_; }
  // Whether the queue has any guarantee for the kind of resources that `work` uses.
  bool has_guarantee_for(QueueId queue, const Amounts& work) const;
  // Whether `demand` could be met within the guarantee of `scope.within`, on those kinds of GPU.
  bool stays_within_guarantee(const QuotaScope& scope, const Amounts& demand,
                              std::span<const Dimensions> kinds) const;
  // The first of the queue and its ancestors whose guarantee has room for `demand`, or kNoQueue.
  QueueId find_guarantor(QueueId queue, const GpuDemand& demand) const;
  // The same for GPUs that have been placed, and so have their models.
  bool is_guaranteed(QueueId queue, const Amounts& placed) const;
  // Whether the queue exceeds a guarantee that would limit `work` by more than `work` itself.
  bool borrows_more_than(const QuotaScope& scope, const Amounts& work) const;
  // How much of `victim` is borrowed as seen from `preemptor`, which is by every queue that
  // contains the victim and not the preemptor. `disregarded` is taken off the use of each.
  Borrowed how_borrowed(const Charge& victim, QueueId preemptor,
                        const Amounts& disregarded = {}) const;
  // Whether the workload's own queue has borrowed any of it.
  bool is_borrowed(const Charge& work) const {
    return how_borrowed_by(work.scope.queue, use(work.scope.queue), work.amounts) != Borrowed::none;
  }
  // The queue's standing for its `next` gang, if it had first been given `given` more GPU parts.
  Standing standing(QueueId queue, const GpuDemand& next, std::int64_t given = 0) const;
  Standing::value_type standing_among_siblings(QueueId queue, const GpuDemand& next,
                                               std::int64_t given = 0) const;
  // The same for scavenger work, which is behind all other work.
  Standing scavenger_standing(QueueId queue, std::int64_t given = 0) const;

  RecentUse recent_use() const;
  void restore(const RecentUse& recent, Time as_of);

 private:
  struct Account {
    Amounts use;
    Amounts non_preemptible_use;
    Amounts limits_only;
    Bounds scaled_guarantee;
    double recent = 0;
  };

  void adjust(const Charge& charge, std::int64_t sign);
  void bound_by_guarantee(Headroom& headroom, const QuotaScope& scope, const Amounts& use) const;
  Headroom headroom_in_guarantee(const QuotaScope& scope) const;
  Borrowed how_borrowed_by(QueueId queue, const Amounts& used, const Amounts& victim) const;
  GuaranteeUse scaled_guarantee_use(QueueId queue) const;
  double decay(Duration elapsed) const;

  std::shared_ptr<const QueueTree> tree_;
  std::vector<Account> accounts_;
  std::map<QueueId, Time> spent_budgets_;
  bool has_unmeasured_budgets_ = true;
  Duration half_life_{};
  Time now_;
};

}  // namespace weft
