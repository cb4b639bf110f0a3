// The order in which gangs get their scheduling attempts in one round. Gangs that are recovering,
// such as from a partial bind, come first. The others follow in the fair-share order of their
// queues, and within a queue by priority and age. Scavenger work comes last.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "placement/state/gang.h"

namespace weft {

class FairOrder {
 public:
  FairOrder(const Accounts& accounts, std::span<Gang* const> gangs);
  FairOrder(const Accounts& accounts, const GangsInOrder& gangs);
  FairOrder(const FairOrder&) = delete;
  FairOrder& operator=(const FairOrder&) = delete;

  // Returns null when no gang is left.
  Gang* next();
  std::size_t size() const { return size_; }

  // Adds a gang to the round. It must not sort before the gang that `next` last returned from the
  // same queue. A recovering gang is added among its queue's gangs, as it has had its first turn.
  void add(Gang* gang);
  // How many of `members` the gang that `next` returned may place before another queue is ahead of
  // its own. With `ends_at_guarantee`, the turn also ends where its queue's guarantee does.
  std::size_t count_turn(const Gang& gang, std::span<Pod* const> members,
                         bool ends_at_guarantee) const;
  // Replaces each gang with another of the same queue, or drops it if the replacement is null.
  void replace_each(const std::function<Gang*(Gang*)>& replacement);

  // Call this when the queue's usage has changed, so that it and its relatives are sorted again.
  void reconsider(QueueId queue);

 private:
  // The order is a tree that follows the queues, so that a change in one queue's usage moves only
  // that queue and its ancestors, each among its siblings.
  struct Lane;
  struct Branch;
  struct Entry {
    QueueId queue = kNoQueue;
    Branch* parent = nullptr;
    bool is_stale = false;  // It is not among its parent's `ranked`, and is due to be ranked again.
    Lane* first = nullptr;  // The lane that is next under it, if any.
    // That lane's rank, from this queue down. Between queues with equal standing, the older gang
    // goes first. Priority is never compared across queues.
    std::tuple<Standing, Time, std::uint64_t> rank;
  };
  // The gangs of one queue, or its scavenger work, or the recovering gangs of all queues.
  struct Lane : Entry {
    std::vector<Gang*> gangs;  // The next gang is at the back, once the lane is ranked.
    bool is_sorted = true;
  };
  struct ByRank {
    bool operator()(const Entry* a, const Entry* b) const { return a->rank < b->rank; }
  };
  // A parent queue's standing depends on the GPUs that are asked for. So it has a branch for each
  // demand, with the lanes whose next gangs have that demand.
  struct Branch : Entry {
    GpuDemand demand;
    std::set<Entry*, ByRank> ranked;
    std::vector<Branch*> stale_children;
  };
  using Demand = std::pair<std::int64_t, std::vector<Dimensions>>;

  Lane& lane_of(const Gang& gang, bool is_recovering);
  Branch& branch_of(QueueId queue, const GpuDemand& demand);
  void append(Gang* gang);
  void unrank(Lane& lane);
  void unrank(Branch& branch);
  void rank(Lane& lane);
  void rank_children(Branch& branch);
  static const Gang& first_of(const Lane& lane);
  Standing standing_of(const Gang& gang, const GpuDemand& next, std::int64_t given) const;

  const Accounts& accounts_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> by_key_;
  std::vector<Lane*> stale_lanes_;
  Branch root_;
  std::map<QueueId, std::map<Demand, Branch>> branches_;
  std::size_t size_ = 0;
};

}  // namespace weft
