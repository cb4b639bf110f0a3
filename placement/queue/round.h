// One pass over the gangs that are due an attempt, in fair order.
//
// A changed gang and a queue head always get their attempts. Of an equivalence class, only the
// gangs get one that the queueing hints say could be helped.
//
// A round stops when it has spent its budget of steps. The gangs that could fit are then first in
// the next round. The others are deferred, and later rounds take them a few at a time, in the order
// in which they were deferred. So a backlog that cannot start does not delay new work that can.
#pragma once

#include <vector>

#include "placement/queue/fair_order.h"
#include "placement/queue/scheduling_queue.h"

namespace weft {

// Tells, without a search, which attempts cannot succeed. An answer holds for the rest of a round.
class QueueingHints {
 public:
  virtual ~QueueingHints() = default;
  // A quick test of the whole class, for the beginning of a round.
  virtual bool may_help(EquivalenceClass& equivalents) = 0;
  // The first gang of the class, from that one on, that could be placed, evict or reserve.
  virtual Gang* find_helped(EquivalenceClass& equivalents, const Gang::SortKey& from) = 0;
  virtual bool could_fit(const Gang& classified) = 0;
};

class Round {
 public:
  // The round attempts one gang at least, and no more once the cluster's steps have reached
  // `limit`.
  Round(SchedulingQueue& queue, const State& state, const Reservations& reservations,
        QueueingHints& hints, Steps limit, Time now);

  // Returns null at the end. A round ends early when an attempt frees capacity, so that the next
  // round offers that capacity to the front of the queue.
  Gang* next();
  // How many members the gang that `next` returned may place in this attempt: those that its
  // minimum needs, and others for as long as it is its queue's turn.
  std::size_t count_turn(const Gang& gang, const GangStatus& status) const;
  // Whether the place of that gang in this round may cost a queue head its reservation. The order
  // of the queues depends on which gangs take part, so a mere review could do that again and again.
  bool may_displace_heads(const Gang& gang) const {
    return queue_.reorders_heads() || (before_.had_changed && gang.has_news);
  }
  // Call this after that attempt. A gang that has used up its turn gets another in this round.
  void finish_attempt(Gang& gang, const GangStatus& status, bool has_used_its_turn);
  // Returns the gangs that must be passed to the queue's `refile` or `remove`.
  [[nodiscard]] std::vector<Gang*> end();

 private:
  // The state of things before the current attempt.
  struct Before {
    std::int64_t pods = 0;
    Steps steps = 0;
    bool had_changed = false;
    bool was_head = false;
    std::optional<Refusal> preemption_blocker;
  };

  std::vector<Gang*> enter_all(SchedulingQueue::Due due);
  bool enter(Gang* gang);
  Gang* take_next();
  Gang* find_helped(Gang* gang);
  void add_next_equivalent(const Gang& gang);
  void leave_for_later();

  SchedulingQueue& queue_;
  const State& state_;
  const Reservations& reservations_;
  QueueingHints& hints_;
  const Time now_;
  Steps limit_;
  GangsInOrder changed_;  // The changed gangs that have not had their attempt yet.
  FairOrder order_;
  Before before_;
  bool has_attempted_ = false;    // A gang other than a queue head has had an attempt.
  bool has_just_placed_ = false;  // The next gang is then likely to fit too, and needs no hint.
  std::size_t skipped_ = 0;
  std::vector<Gang*> to_refile_;
};

}  // namespace weft
