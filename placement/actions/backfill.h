// Reserves capacity or quota for the first gangs that wait for it, so that smaller gangs cannot
// starve them. Those may still backfill if they will end before such a queue head starts.
//
// A gang gets a reservation only beside those that are ahead of it, so it delays none of them, and
// each pool of nodes and each queue's limit has its own heads.
#pragma once

#include <map>
#include <string>

#include "placement/actions/action.h"
#include "placement/actions/victim_index.h"
#include "placement/queue/scheduling_queue.h"
#include "placement/search/admission.h"
#include "placement/search/usable_nodes.h"

namespace weft {

class Backfill final : public GangAction {
 public:
  Backfill(State& state, Reservations& reservations, Admission& admission,
           UsableNodes& usable_nodes, VictimIndex& victims, SchedulingQueue& queue)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        usable_nodes_(usable_nodes),
        victims_(victims),
        queue_(queue) {}

  // Adds the gang to `cycle.heads` if it becomes a queue head or remains one.
  ActionResult run(Attempt& attempt, Cycle& cycle) override;

  // What a gang has in common with the heads that wait for the same nodes or the same limit.
  struct Contender {
    QueueId queue = kNoQueue;
    const Request& request;
    bool is_over_limit = false;
    bool is_overdue = false;
  };
  // Whether the bounds on the number of reservations would let it have one, at that point of a
  // round.
  bool has_place_for_head(const Contender& contender, const Cycle& cycle) const;
  // The point of a round at which every head has had its attempt.
  Cycle pass_all_heads(Time now) const;
  // Whether an overdue gang of the queue would get precedence.
  bool has_precedence_to_give(QueueId queue, Time now, const Gang* to = nullptr) const;

 private:
  bool competes(const Contender& contender, const Reservation& head) const;
  bool has_place_for_quota_head(QueueId queue) const;
  bool reserve(Gang& gang, const Attempt::Unmet& unmet, bool may_displace_heads, Cycle& cycle);
  bool plan(Gang& gang, const Attempt::Unmet& unmet, bool has_precedence, const Cycle& cycle);
  Reservation choose(Reservation found, const Reservation* current, bool is_valid, Time now) const;
  bool still_holds(const Reservation& head, const GangAsk& ask, Duration stay,
                   std::span<const Reservation* const> ahead, Time now);
  std::uint64_t count_gains() const;
  bool is_due_a_new_plan(const Gang& gang, Time now) const;
  void classify(Reservation& head, std::span<const Reservation* const> ahead);
  std::optional<Reservation> search(Gang& gang, const GangAsk& ask, Duration stay,
                                    std::span<const Reservation* const> ahead, Time now);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  UsableNodes& usable_nodes_;
  VictimIndex& victims_;
  SchedulingQueue& queue_;
  // When each queue last had a gang get precedence, by the queue's name.
  std::map<std::string, Time> precedence_given_at_;
};

}  // namespace weft
