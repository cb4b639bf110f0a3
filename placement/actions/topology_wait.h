// Decides whether a gang that has yet to start waits for a tighter place than the one that is free.
//
// A place is tight if it spans as few domains as the hardware allows: of the gang's preferred
// level, or else of the narrowest level in which it could fit. A gang waits for one in two cases:
//
//   - until its topology-wait is over;
//   - as a queue head, if a tight place is known to be free only a little later than any other.
//     The delay is a small part of the runtime that the gang states, since it would run slower for
//     all of that time. A topology-wait of 0 turns this off.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "placement/search/planner.h"
#include "placement/state/gang_status.h"

namespace weft {

class TopologyWait {
 public:
  // The arguments must outlive this.
  TopologyWait(const Gang& gang, const GangStatus& status, const State& state, Planner& planner);

  // Returns nothing if the gang should take `place`, which is free. `head` may be null.
  std::optional<Gang::DomainWait> decline(const GangAsk& ask, std::span<const Allocation> place,
                                          const Reservation* head, Time now) const;

  using Search = std::function<std::optional<Reservation>(const GangAsk&)>;
  // Returns the reservation to make in place of `soonest`, which has the earliest start.
  Reservation tighten(const GangAsk& ask, Reservation soonest, const Search& search,
                      Time now) const;

 private:
  struct Goal {
    std::size_t depth = 0;
    std::size_t domains = 0;
  };

  Time latest_start(Time otherwise) const;
  std::optional<Goal> find_missed_goal(const GangAsk& ask, std::span<const Allocation> place) const;
  std::size_t count_fewest_domains(const GangAsk& ask, std::size_t depth) const;
  std::size_t count_domains(const GangAsk& ask, std::span<const Allocation> place,
                            std::size_t depth) const;

  const Cluster& cluster_;
  Planner& planner_;
  Time deadline_;              // The end of its topology-wait, which is long past if it has none.
  Duration accepted_delay_{};  // How much later it may start as a queue head.
  Time accepts_delay_until_;
};

}  // namespace weft
