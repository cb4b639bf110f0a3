// What each node could give a booking, and what would have to be evicted for it.
#pragma once

#include <utility>
#include <vector>

#include "placement/actions/booking_plan.h"

namespace weft {

// What it takes for some GPUs to be the queue's.
enum class Effort : std::uint8_t { own, free, scavenger, borrowed, protected_work, immovable };

// Some GPUs of one node, with the pods that will be on them when the booking begins.
struct Occupancy {
  Effort effort = Effort::free;
  std::int64_t gpus_evicted = 0;  // A gang counts with all its members.
  std::int64_t gpus = 0;
  QueueId queue = kNoQueue;
  std::vector<Pod*> pods;
};

// What one node has for the booking.
struct NodeOffer {
  NodeId node{};
  // Maintenance during the booking, taints that the queue may not tolerate, and a model other than
  // those that it is guaranteed.
  int drawbacks = 0;
  std::int64_t current = 0;            // What the last plan had here, or may have had.
  std::vector<Occupancy> occupancies;  // In order of effort.
  std::int64_t taken = 0;

  std::int64_t count_up_to(Effort effort) const;
  // The cheapest that make up so many GPUs, without those that a larger one makes needless.
  std::vector<const Occupancy*> choose(std::int64_t gpus) const;
  // The greatest effort, and the GPUs that are evicted.
  std::pair<Effort, std::int64_t> price(std::int64_t gpus) const;
  // Takes out the GPUs that another booking has here: its queue's own, and then the cheapest.
  void deduct(std::int64_t gpus, QueueId queue, const QueueTree& tree);
};

// Returns an offer for each node of each domain, in the same order.
std::vector<std::vector<NodeOffer>> list_booking_offers(
    const State& state, const Reservations& reservations, const BookingQuestion& question,
    std::span<const std::vector<NodeId>> domains, Time now);

}  // namespace weft
