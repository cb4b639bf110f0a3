// This capacity and this quota, for this gang, from then until then.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "placement/state/gang.h"

namespace weft {

struct Reservation {
  enum class Kind : std::uint8_t {
    // For one member that was lost or is not yet created. No pod is on this capacity.
    member,
    // For a preemptor, from the choice of its victims until it is bound.
    preemption,
    // For the first gang in the scheduling queue that does not fit. There is at most one. A gang
    // that will end before `from` may use the capacity meanwhile, which is backfill.
    queue_head,
  };

  Kind kind = Kind::member;
  Gang* owner = nullptr;
  std::vector<Allocation> allocations;  // A queue head's is empty while it has lapsed.
  Charge charge;                        // The quota. Reservations works it out.

  // When a preemption began, or when a queue head can start. That is kNever if it is not known.
  Time from;
  // When the reservation expires. A queue head's expires only while its start is not known.
  Time until = kNever;

  // The pods that must end before a queue head can start, by arrival, and their GPUs.
  std::set<std::uint64_t> awaited;
  double awaited_gpus = 0;
  bool is_stale = false;  // The queue head's nodes have changed, so it must be planned again.

  int stage = 0;             // The member's stage.
  std::optional<Rank> rank;  // The member's rank, if it was lost rather than not yet created.

  std::string lead;        // The UID of the preemptor's member whose status stores the record.
  bool is_in_use = false;  // The preemptor's members hold the capacity, and are charged for it.
  // What was reserved for the queue head when the preemptor, which was behind it, chose its
  // victims.
  std::vector<Allocation> reserved_for_head;

  bool is_on(NodeId node) const {
    return std::ranges::count(allocations, node, &Allocation::node) > 0;
  }
  // Whether a queue head would be delayed by a gang that used its capacity for that long.
  bool is_delayed_by(Duration stay, Time now) const {
    return !allocations.empty() && (from == kNever || stay > from - now);
  }
  // Whether a queue head relies on the pod being gone when it starts.
  bool counts_on(const Pod& pod, Time now) const {
    return awaited.contains(pod.arrival) || (from != kNever && pod.ends_by(now) <= from);
  }
};

}  // namespace weft
