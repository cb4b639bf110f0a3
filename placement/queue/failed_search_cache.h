// Remembers searches that failed, so that equivalent gangs do not repeat them at once.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "placement/queue/equivalence_key.h"

namespace weft {

// How long the result of a search is cached, so that searching takes a small part of the time.
inline Duration cache_time_for(std::int64_t pods_and_nodes_scanned) {
  return Duration(pods_and_nodes_scanned / 20);
}

class FailedSearchCache {
 public:
  enum class Search : std::uint8_t { placement, reservation, precedence, preemption, reclaim };

  struct Key {
    static Key of(Search search, const Gang& gang, const GangStatus& status, Time now) {
      return {search, gang.respected, gang.members.front()->spec.ref.ns,
              EquivalenceKey::of(gang, status, now)};
    }
    auto operator<=>(const Key&) const = default;

    Search search = Search::placement;
    HeadSet respected;
    std::string ns;  // A failure's message may name objects of the gang's namespace.
    EquivalenceKey gang;
  };

  struct Failure {
    Time at;
    Duration cache_time{};  // With 0, the failure is cached for one round.
    std::optional<Refusal> preemption_blocker;
    std::optional<Time> repeat_at;

    Time stands_until() const { return repeat_at ? *repeat_at - 1ms : at + cache_time; }
  };

  // Returns null if it is time to search. Repeated searches run one after another, each followed by
  // its cache time, so that they take a small part of the time however many kinds of gang wait in
  // vain. A first search never waits.
  const Failure* find(const Key& key, Time now);
  void add(Key key, Failure failure) { failures_[std::move(key)] = std::move(failure); }

  // Call this before each round.
  void expire(Time now);

 private:
  std::map<Key, Failure> failures_;
  Time next_repeat_;
};

}  // namespace weft
