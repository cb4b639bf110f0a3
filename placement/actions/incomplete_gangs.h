// The policy for gangs that run with members missing: how long capacity stays reserved for those
// members, and when a start that bound only some members is rolled back.
#pragma once

#include "placement/binding/evictor.h"

namespace weft {

class IncompleteGangs {
 public:
  IncompleteGangs(State& state, Reservations& reservations, Evictor& evictor, Outbox& outbox)
      : state_(state), reservations_(reservations), evictor_(evictor), outbox_(outbox) {}

  // Releases a member's reservation when it expires, when the gang has its minimum without that
  // member, or when nothing is left that could create the member.
  void review_reservations(Gang& gang, const GangStatus& status, Time now);

  // Waits for a partial bind to be completed. If the other members do not fit, or do not come in
  // time, it evicts the members that were bound.
  void review_partial_bind(Gang& gang, const GangStatus& status, bool rest_cannot_fit, Time now);

  // Call this before a pod that has not succeeded is forgotten.
  void note_lost_member(Pod& pod, Time now);

 private:
  void close_partial_binds(Gang& gang, const GangStatus& status);

  State& state_;
  Reservations& reservations_;
  Evictor& evictor_;
  Outbox& outbox_;
};

}  // namespace weft
