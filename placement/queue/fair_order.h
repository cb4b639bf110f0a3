// The order in which one round's gangs get their turns: those that mend a start, then queue by
// queue as the accounts say, and within a queue by priority and age.
#pragma once

#include <functional>

#include "placement/state/gang.h"

namespace weft {

using GangsInOrder = std::map<Gang::SortKey, Gang*>;

class FairOrder {
 public:
  FairOrder(const Accounts& accounts, const GangsInOrder& gangs);

  // Null at the end.
  Gang* next();

  // One whose turn is not before that of the last from its queue.
  void add(Gang* gang);
  void drop_if(const std::function<bool(const Gang*)>& is_idle);

  // Call it when the accounts have changed.
  void reconsider() { is_sorted_ = false; }

 private:
  struct Lane {
    QueueId queue = kNoQueue;
    Standing standing;
    std::vector<Gang*> gangs;  // The first is at the back.
  };

  static bool goes_later(const Lane& a, const Lane& b);
  void weigh(Lane& lane) const;

  const Accounts& accounts_;
  std::vector<Lane> lanes_;  // Likewise.
  bool is_sorted_ = false;
};

}  // namespace weft
