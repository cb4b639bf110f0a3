// The order in which gangs get their scheduling attempts in one round. Gangs that are recovering,
// such as from a partial bind, come first. The others follow in the fair-share order of their
// queues, and within a queue by priority and age. Scavenger work comes last.
#pragma once

#include <functional>

#include "placement/state/gang.h"

namespace weft {

class FairOrder {
 public:
  FairOrder(const Accounts& accounts, const GangsInOrder& gangs);

  // Returns null when no gang is left.
  Gang* next();

  // Adds a gang to the round. It must not sort before the gang that `next` last returned from the
  // same queue. A recovering gang is added among its queue's gangs, as it has had its first turn.
  void add(Gang* gang);
  // How many of `members` the gang that `next` returned may place before another queue is ahead of
  // its own. With `ends_at_guarantee`, the turn also ends where its queue's guarantee does.
  std::size_t count_turn(const Gang& gang, std::span<Pod* const> members,
                         bool ends_at_guarantee) const;
  void drop_if(const std::function<bool(const Gang*)>& is_idle);

  // Call this when the accounts have changed, so that the queues are sorted again.
  void reconsider() { is_sorted_ = false; }

 private:
  // A queue, or kNoQueue for the recovering gangs, and whether the lane is for scavenger work.
  using LaneKey = std::pair<QueueId, bool>;
  struct Lane {
    LaneKey key;
    Standing standing;
    std::vector<Gang*> gangs;  // In reverse order: the next gang is at the back.
  };

  static bool goes_later(const Lane& a, const Lane& b);
  Standing standing_of(const Gang& gang, const GpuDemand& next, std::int64_t given) const;
  void update_standing(Lane& lane) const;

  const Accounts& accounts_;
  std::vector<Lane> lanes_;  // In reverse order: the next lane is at the back.
  bool is_sorted_ = false;
};

}  // namespace weft
