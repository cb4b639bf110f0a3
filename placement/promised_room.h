// Room that a waiting gang has been promised: by a preemption, or by its place in line.
#pragma once

#include <algorithm>
#include <deque>
#include <set>

#include "placement/node.h"
#include "quota/accounts.h"

namespace weft {

struct Gang;

// From the choice of victims until the gang is bound. The claim on the room is stored on the lead
// member first, and then the victims are evicted one at a time.
struct Preemption {
  std::string lead;
  std::vector<Claim> room;
  // The reservation that it had to leave alone when it chose its victims, if there was one.
  std::vector<Claim> reserved_for_head;
  std::deque<std::string> victims;  // Those still to go, by UID.
  std::size_t victims_in_all = 0;
  Time began;
  Time until;
  Time stalls_at;  // Unless another victim is evicted by then, others stop waiting for it.
  std::uint64_t roster = 0;    // Of the gang, when it began.
  bool is_room_rough = false;  // After a restart: only so many GPUs on those nodes.
  bool has_evicted = false;
  bool is_taken_up = false;  // Members hold the room.
  bool has_bound = false;    // A member, since it began.

  // While it seems to have failed.
  struct Doubt {
    Time echo_sent_at;
    bool is_heard = false;
    bool was_last_heard = false;
  } doubt;
};

// Of the first in line.
struct Reservation {
  Gang* gang = nullptr;
  std::vector<Claim> room;          // Empty while it has lapsed.
  std::set<std::uint64_t> awaited;  // The pods that must end first, by arrival.
  double awaited_gpus = 0;
  Time start = kNever;
  Charge charge;
  Time gained_at;
  Time review_at;  // In a large cluster it is not worked out anew for every change.
  bool is_stale = false;

  bool is_on(NodeId node) const { return std::ranges::count(room, node, &Claim::node) > 0; }
};

}  // namespace weft
