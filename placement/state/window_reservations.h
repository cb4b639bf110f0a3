// The reservations of the windows that have yet to end, and whom each keeps out.
//
// No gang owns them and no queue is charged for them. A window binds a gang whose stay would
// overlap it, and is then withheld from that gang like a queue head's reservation.
#pragma once

#include <map>
#include <ranges>
#include <set>

#include "placement/state/reservation.h"
#include "placement/state/state.h"
#include "placement/state/withheld_capacity.h"

namespace weft {

// For maintenance, each allocation closes a whole node. For a booking it is a number of GPUs, with
// their part of the node's CPU and memory, and includes what the queue's own pods use.
struct WindowReservation : Reservation {
  Window window;
  NodeBits nodes;            // Those of its allocations.
  QueueId queue = kNoQueue;  // A booking is for this queue and those below it.
  std::int64_t unused_gpus = 0;
};

class WindowReservations {
 public:
  using ByPosition = std::map<std::size_t, WindowReservation>;  // In Settings::windows.

  // What some bookings keep from a gang that they bind.
  struct Booked {
    WithheldByNode withheld;
    // The pods that stand for the rest: the queues' own, and those that end in time. Their leaving
    // frees nothing for the gang.
    std::set<const Pod*> covering;
  };

  explicit WindowReservations(const State& state) : state_(state) {}

  bool empty() const { return windows_.empty(); }
  const ByPosition& by_position() const { return windows_; }
  auto all() const { return windows_ | std::views::values; }
  std::vector<const WindowReservation*> list(const WindowSet& windows) const;
  void set(ByPosition windows) { windows_ = std::move(windows); }

  // A window that is beyond the horizon keeps out only work that is stated to overlap it.
  bool is_far_off(const Window& window, Time now) const {
    return window.from - now > state_.settings().reservation_horizon;
  }

  // The windows that bind work which starts then. The stay is Duration::max() if none is stated.
  // Work that `gives_way` is scavenger work that weft can evict.
  WindowSet list_binding(QueueId queue, bool gives_way, Time start, Duration stay) const;
  WindowSet list_binding(const Gang& gang, Time start, Duration stay) const;

  // With `leavers_stay`, the pods that are leaving are still allocated in the cluster that the
  // result is meant for.
  Booked find_booked(const WindowSet& windows, bool leavers_stay, const NodeFilter& nodes,
                     Time now) const;
  // Adds the closed nodes and `booked` to what is withheld.
  void withhold(const WindowSet& windows, const Booked& booked, const NodeFilter& nodes,
                WithheldByNode& withheld) const;

  // Whether the head has reserved a node on which the queue has booked GPUs that it has yet to use.
  bool is_on_unused_booking(const Reservation& head, QueueId queue, Time now) const;

 private:
  const State& state_;
  ByPosition windows_;
};

}  // namespace weft
