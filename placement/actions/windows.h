// Turns the settings' windows into reservations, and clears their nodes when they begin.
//
// Nothing is stored: the reservations are worked out from the settings and the pods, so a new
// leader, a snapshot and a changed cluster all take the same path.
#pragma once

#include <map>

#include "placement/actions/action.h"
#include "placement/actions/booking_plan.h"
#include "placement/actions/window_events.h"
#include "placement/binding/evictor.h"

namespace weft {

class Windows final : public PeriodicAction {
 public:
  Windows(State& state, Reservations& reservations, Networks& networks, SchedulingQueue& queue,
          PodReconciler& reconciler, Evictor& evictor, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        networks_(networks),
        queue_(queue),
        reconciler_(reconciler),
        evictor_(evictor),
        events_(state, outbox) {}

  // Call this before any round. It follows the settings, the set of nodes and the time.
  void refresh(Time now);
  // Moves the bookings as pods come and go, evicts what is due, and sends the Events.
  Time tick(Time now) override;
  // When the next window comes within the horizon, begins or ends.
  Time next_change() const { return next_change_; }

 private:
  void select_nodes(Time now);
  void plan(Time now);
  const WindowReservation* find_current(const Window& window) const;
  void publish(WindowReservations::ByPosition planned, Time now);
  void end_holds_on_closed_nodes(Time now);
  bool evict_for_bookings(Time now);
  std::vector<Pod*> list_in_the_way(const WindowReservation& maintenance, Time now) const;
  // Returns how many pods it evicted, which is 0 if they may not be evicted now.
  std::size_t evict(Pod& pod, const Window& window, Time now);

  State& state_;
  Reservations& reservations_;
  Networks& networks_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Evictor& evictor_;
  WindowEvents events_;

  // These are by the window's position in the settings.
  std::map<std::size_t, NodeBits> selected_;  // For the windows that have yet to end.
  std::map<std::size_t, BookingPlan> plans_;  // Their pods are valid only during `tick`.

  Stamp selected_as_of_ = 0;
  Time next_change_ = kNever;
  // Until then, the bookings that are beyond the horizon stay where they are.
  Time far_off_due_at_;
  bool has_refreshed_ = false;
};

}  // namespace weft
