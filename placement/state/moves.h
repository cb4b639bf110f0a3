// Follows each moved pod to its replacement.
//
// The replacement does not exist when its place is chosen. So that place is a member's reservation
// of a gang without members, which is saved, charged and expired like any other. The next pod that
// the same controller creates takes the reservation over, and is not moved again for an hour.
#pragma once

#include <vector>

#include "placement/state/reservations.h"
#include "placement/state/snapshot.h"

namespace weft {

class Moves {
 public:
  static constexpr Duration kLeastInterval = 1h;

  Moves(State& state, Reservations& reservations) : state_(state), reservations_(reservations) {}

  // These three return the gangs without members that they have changed, which need an attempt.
  // The place must be free. Mark the pod as a victim before the next call to `review`.
  [[nodiscard]] Gang* begin(const Pod& pod, Allocation place, Time now);
  // Gives the gang the reserved place, if it is the replacement of a moved pod.
  [[nodiscard]] Gang* hand_over(Gang& gang);
  // Cancels the moves of pods that are no longer victims, and forgets old moves.
  [[nodiscard]] std::vector<Gang*> review(Time now);

  // Null if no place is reserved for the pod's replacement, or if its node takes no pods.
  const Allocation* find_place(const std::string& uid) const;
  // Until when the pod may not be moved.
  Time protected_until(const Pod& pod) const;

  const MoveLog& log() const { return log_; }
  void restore(MoveLog log, Time now);

 private:
  const Reservation* find_reservation(const std::string& uid) const;
  Gang* release(const std::string& uid);
  bool is_replaced_by(const std::string& uid, const Pod& pod) const;

  State& state_;
  Reservations& reservations_;
  MoveLog log_;
};

}  // namespace weft
