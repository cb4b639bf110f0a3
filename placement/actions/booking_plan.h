// Chooses the GPUs that a booking keeps. It changes nothing.
//
// What the queue's own pods use counts first. The rest is taken in whole nodes as far as possible,
// since a job that is worth a booking cannot use single GPUs that are spread over the cluster. The
// nodes go in order of what must be evicted from them: nothing, scavengers, borrowers, other
// preemptible work, and last the pods that weft cannot evict.
#pragma once

#include <span>
#include <vector>

#include "placement/cluster/networks.h"
#include "placement/state/reservations.h"

namespace weft {

struct BookingQuestion {
  const Window& window;
  QueueId queue = kNoQueue;
  const NodeBits& nodes;  // Those that its selector matches.
  // The windows that are planned already. Bookings that overlap this one keep their GPUs.
  std::vector<const WindowReservation*> beside;
  // Its last plan, if any. Of equally good nodes, those are kept.
  const WindowReservation* current = nullptr;
  // The last plan was an earlier leader's, so any GPU that is free may have been part of it.
  bool is_inherited = false;
};

struct BookingPlan {
  std::vector<Allocation> allocations;  // In order of node.
  std::int64_t unused_gpus = 0;         // Those that the queue's own pods do not use.
  std::int64_t missing_gpus = 0;        // The nodes have too few.
  std::vector<Pod*> to_evict;
  std::vector<Pod*> blockers;  // They are in the way, and may not be evicted.
};

BookingPlan plan_booking(const State& state, const Reservations& reservations, Networks& networks,
                         const BookingQuestion& question, Time now);

// The GPUs of the node that can be booked, which are those that it offers whole.
inline std::int64_t count_bookable_gpus(const Node& node) {
  return node.sharing.gpus_are_slices ? 0 : node.usable_gpus();
}

// The nodes in each domain of the booking's `topology`, or all of them together if it has none. It
// is empty if there is no such level.
std::vector<std::vector<NodeId>> list_booking_domains(const Window& window, const NodeBits& nodes,
                                                      Networks& networks);

// The nodes of weft's pool that the window's selector matches.
NodeBits list_selected_nodes(const Window& window, const Cluster& cluster);

}  // namespace weft
