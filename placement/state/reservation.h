// This capacity and this quota, for this gang, from then until then.
#pragma once

#include <algorithm>
#include <set>

#include "placement/state/gang.h"

namespace weft {

struct Reservation {
  enum class Kind : std::uint8_t {
    // For one member that was lost or is not yet created. No pod is on this capacity.
    member,
    // For a preemptor, from the choice of its victims until it is bound.
    preemption,
    // For a gang that is among the first to wait for some nodes or some quota. A gang that will end
    // before `from` may use the capacity meanwhile, which is backfill.
    queue_head,
    // These two are for windows, and have no owner: see window_reservations.h.
    maintenance,
    booking,
  };
  // Whom a queue head's reservation keeps out.
  enum class Status : std::uint8_t {
    full,
    // Its start is beyond the horizon, so it keeps out only work that is stated to delay it.
    far_off,
    lapsed,
  };

  Kind kind = Kind::member;
  Gang* owner = nullptr;
  std::vector<Allocation> allocations;
  Charge charge;  // The quota. Reservations works it out.
  // When a preemption began, or when a queue head can start. That is kNever if it is not known.
  Time from;
  Time until = kNever;  // When it expires. A queue head's is then planned again.

  // These are for a queue head.
  Time not_before;                  // The latest known end among the pods that it waits for.
  std::set<std::uint64_t> awaited;  // Those pods, by arrival.
  double awaited_gpus = 0;
  std::vector<Dimensions> gpu_kinds;  // The kinds of GPU in `allocations`, in order.
  int usable_nodes = 0;               // How many nodes its gang could choose from.
  Status status = Status::full;
  bool is_for_quota = false;   // The gang waits for its queue's limit, so it keeps no GPU idle yet.
  bool is_over_limit = false;  // It is for quota, or would be if scavengers did not give way.
  bool is_firm = false;        // The gang has waited maxWait.
  bool has_precedence = false;  // It binds other queues' gangs, even those that are ahead of it.
  bool is_guaranteed = false;
  bool is_first =
      true;  // No head that is ahead of it could use its nodes, and so make it start later.
  bool is_stale = false;   // Its nodes have changed, so it must be planned again.
  std::uint64_t plan = 0;  // Reservations gives it a new number whenever its allocations change.
  std::set<std::uint64_t> planned_beside;  // The plans of the other heads that it left room for.
  WindowSet planned_outside;               // The windows whose capacity it does not use.
  bool awaits_a_window = false;            // It cannot start until some window has ended.

  // These are for a member.
  int stage = 0;
  std::optional<Rank> rank;  // The member's rank, if it was lost rather than not yet created.
  int minimum = 0;           // That of its stage when it was lost, or 0 if that is not known.

  // These are for a preemption.
  std::string lead;        // The UID of the preemptor's member whose status stores the record.
  bool is_in_use = false;  // The preemptor's members hold the capacity, and are charged for it.
  // The queue heads that were ahead of the preemptor when it chose its victims, and their capacity.
  HeadSet respected;
  std::vector<Allocation> reserved_for_heads;

  bool keeps_quota() const { return status != Status::lapsed; }
  bool keeps_capacity() const { return keeps_quota() && !is_for_quota; }
  bool keeps_gpus_idle() const { return status == Status::full && !is_for_quota; }
  // For a queue head: work that ends by then does not delay it.
  Time due_at() const {
    return status == Status::far_off || (awaits_a_window && from == kNever) ? not_before : from;
  }
  bool is_on(NodeId node) const {
    return std::ranges::count(allocations, node, &Allocation::node) > 0;
  }
  // Whether a queue head keeps out work that would use its capacity or quota from `start` on. The
  // stay is Duration::max() if none is stated.
  bool is_delayed_by(Time start, Duration stay) const;
  // Whether a queue head relies on the pod being gone when it starts.
  bool counts_on(const Pod& pod, Time now) const;
  // The same for the pod's quota, if the two are under one queue.
  bool needs_quota_of(const Pod& pod) const;
};

}  // namespace weft
