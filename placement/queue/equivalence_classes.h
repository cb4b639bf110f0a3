// The waiting gangs, sorted into those that ask the very same. If one of a cohort gains nothing
// from its turn, nor would those behind it. So new room is offered only to the first of each, and
// a round costs as many turns as there are kinds of work, however much of it waits.
#pragma once

#include <map>
#include <unordered_map>

#include "placement/queue/fair_order.h"
#include "placement/state/gang_status.h"

namespace weft {

class EquivalenceClasses {
 public:
  // `runs_for` is how long it would keep room once started, which decides whether it can backfill.
  void add(Gang& gang, const GangStatus& status, Duration runs_for, Time now);
  // Before its turn changes.
  void remove(const Gang& gang);

  void add_firsts_to(GangsInOrder& round) const;
  // Null if it is the last, or in no cohort.
  Gang* behind(const Gang& gang) const;
  // What it asks in all, if it starts whole or not at all and nothing else bears on that.
  const Amounts* demand_if_plain(const Gang& gang) const;

 private:
  struct Likeness {
    std::uint64_t only_gang = 0;  // By arrival, for one that is like no other.
    QueueId queue = kNoQueue;
    std::int32_t priority = 0;
    bool non_preemptible = false;
    bool may_preempt = true;
    Duration runs_for{};
    std::vector<std::pair<Request, int>> members;  // In runs, by rank.
    Layout layout;

    auto operator<=>(const Likeness&) const = default;
  };
  struct Cohort {
    GangsInOrder line;
    std::optional<Amounts> demand;
  };
  using ByLikeness = std::map<Likeness, Cohort>;

  ByLikeness cohorts_;
  std::unordered_map<const Gang*, ByLikeness::iterator> of_gang_;
};

}  // namespace weft
