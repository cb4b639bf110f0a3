// Searches that failed, so that gangs which ask the same do not repeat them at once.
#pragma once

#include <map>

#include "placement/state/gang.h"

namespace weft {

// How long the answer of a search has to stand, so that searching takes little of the time.
inline Duration rest_after(std::int64_t pods_and_nodes_visited) {
  return Duration(pods_and_nodes_visited / 20);
}

class FailedSearchCache {
 public:
  enum class Search : std::uint8_t { placement, reservation, preemption, reclaim };

  struct Failure {
    Time at;
    Duration rest{};  // For one that was dear.
    std::optional<Refusal> preemption_blocker;
    std::optional<Time> turn;

    Time stands_until() const { return turn ? *turn - 1ms : at + rest; }
  };

  // Null if it is time to search. Repeats take turns, each followed by its rest, so that however
  // many kinds of work wait in vain they take a small part of the time. A first search never waits.
  const Failure* find(Search search, const Gang& gang, Time now);
  void note(Search search, const Gang& gang, Failure failure);

  // Before each round: what failed only for the last one may succeed in this.
  void forget_the_old(Time now);

 private:
  using Key = std::tuple<Search, std::uint64_t, std::uint64_t, QueueId, std::int32_t, bool, bool>;

  static Key key(Search search, const Gang& gang);

  std::map<Request, std::map<Key, Failure>> failures_;
  Time next_turn_;
};

}  // namespace weft
