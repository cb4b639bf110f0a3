// What each queue uses, and from that: what it may add, what it can be made to give up, and whose
// turn it is.
#pragma once

#include <memory>

#include "quota/queue_tree.h"

namespace weft {

// Who pays for some work.
struct QuotaScope {
  QueueId queue = kNoQueue;      // With none, nothing is charged.
  bool non_preemptible = false;  // It cannot be evicted, so it must lie within the guarantee.
  QueueId within = kNoQueue;     // For a reclaim: the queue whose guarantee it must stay within.
  bool by_gpus = true;           // Likewise: work with GPUs is judged by its GPUs alone.
  bool may_shrink = false;  // Likewise: it may evict its own pods to get within that guarantee.
};

struct Charge {
  QuotaScope scope;
  Amounts amounts;
  bool limits_only = false;  // It counts toward the limits, but not toward the guarantees.
};

// How much more one payer may have.
struct Headroom {
  struct Bound {
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
    std::int64_t used = 0;
    QueueId queue = kNoQueue;
    bool is_guarantee = false;

    std::int64_t left() const { return most - used; }
  };

  std::vector<Bound> bounds;   // The tightest, by dimension.
  Dimensions only_models = 0;  // If any, its GPUs must be of one of these.

  std::optional<Dimension> find_excess(const Amounts& more) const;
  // For GPUs that are of all of `models`.
  std::int64_t gpus_left(Dimensions models) const;
  void spend(const Amounts& amounts);
};

// A queue's place among its siblings, for each level from the top. Lower goes first.
using Standing = std::vector<std::pair<int, double>>;

// Decayed GPU-hours above the guarantee, by the queue's key.
using RecentUse = std::map<std::string, double>;

class Accounts {
 public:
  Accounts() { configure(std::make_shared<QueueTree>(), 24h); }

  // Forgets all charges, and keeps the recent use.
  void configure(std::shared_ptr<const QueueTree> tree, Duration half_life);
  // Shrinks the guarantees to fit. Returns a sentence if that was needed.
  std::string set_capacity(const Amounts& capacity);
  void pass_time(Time now);

  void add(const Charge& charge) { post(charge, 1); }
  void remove(const Charge& charge) { post(charge, -1); }

  const QueueTree& tree() const { return *tree_; }
  const Amounts& use(QueueId queue) const { return accounts_[queue].use; }
  const Bounds& guarantee(QueueId queue) const { return accounts_[queue].guarantee; }
  // Its own, with the grants in force.
  std::optional<std::int64_t> limit(QueueId queue, Dimension dimension) const;

  Headroom headroom(const QuotaScope& scope) const;
  // Whether the queue's guarantee speaks of such work at all.
  bool is_promised(QueueId queue, const Amounts& work) const;
  bool stays_within_guarantee(const QuotaScope& scope, const Amounts& work) const;
  // Whether `work` would exceed the queue's guarantee of some GPU model if it got that model alone.
  bool exceeds_some_model(QueueId queue, const Amounts& work) const;
  // Whether `victim` is borrowed, as `claimant` sees it: no queue that it is in and the claimant is
  // not would fall below its guarantee.
  bool can_spare(const Charge& victim, const QuotaScope& claimant) const;
  // When its next gang asks for `gpu_parts`.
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

  void post(const Charge& charge, std::int64_t sign);
  void bound_by_guarantee(Headroom& headroom, QueueId queue, const Amounts& use,
                          bool by_gpus) const;
  bool has_borrowed_for(QueueId queue, const Amounts& victim, QueueId claimant) const;
  static double borrowed_gpus(const Account& account);
  double decay(Duration elapsed) const;

  std::shared_ptr<const QueueTree> tree_;
  std::vector<Account> accounts_;
  Duration half_life_{};
  Time now_;
};

// Takes charges off the accounts, or puts them on, until the end of a scope.
class [[nodiscard]] Supposing {
 public:
  explicit Supposing(Accounts& accounts) : accounts_(accounts) {}
  ~Supposing();
  Supposing(const Supposing&) = delete;
  Supposing& operator=(const Supposing&) = delete;

  // The charge must outlive this, unchanged.
  void with(const Charge& charge) { accounts_.add(*added_.emplace_back(&charge)); }
  void without(const Charge& charge) { accounts_.remove(*removed_.emplace_back(&charge)); }
  void with(Charge&&) = delete;
  void without(Charge&&) = delete;

 private:
  Accounts& accounts_;
  std::vector<const Charge*> added_;
  std::vector<const Charge*> removed_;
};

}  // namespace weft
