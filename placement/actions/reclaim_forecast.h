// Tells whether a preemptor would itself be reclaimed as soon as it ran.
//
// A gang that evicts pods of its own queue can turn guaranteed work into borrowed work. If another
// queue then reclaims it, those pods start again within the guarantee, and the gang evicts them
// again. So such a preemption is not made while the other queue's gang waits, or may yet come back.
#pragma once

#include "placement/actions/victim_selection.h"
#include "placement/queue/scheduling_queue.h"

namespace weft {

class ReclaimForecast {
 public:
  ReclaimForecast(State& state, Reservations& reservations, Admission& admission,
                  const SchedulingQueue& queue, VictimSelector& selector)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        selector_(selector) {}

  // Returns why the preemption should not be made now, or nothing if it should.
  std::optional<Refusal> find_objection(const Gang& preemptor, const VictimSelection& selection,
                                        Time now);

 private:
  const Gang* find_reclaimer(const Candidate& preemptor, EvictionRules rules, Time now);
  // Of the cheapest victims for the rival, of which the preemptor may be one.
  std::optional<Price> find_price(const Gang& rival, const GangAsk& ask, const Candidate& preemptor,
                                  EvictionRules rules, Time now);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  const SchedulingQueue& queue_;
  VictimSelector& selector_;
};

// Notes on the preemptor's waiting members whether they reclaim capacity from another queue.
void note_reclaim(Gang& preemptor, std::span<Pod* const> victims);

}  // namespace weft
