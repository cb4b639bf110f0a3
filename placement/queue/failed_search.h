// Remembers the searches that failed for one equivalence class, so that its other gangs do not
// repeat them at once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "placement/queue/equivalence_key.h"

namespace weft {

// How long the result of a search is cached, so that a burst of gangs can share it.
inline Duration cache_time_for(std::int64_t pods_and_nodes) {
  return Duration(pods_and_nodes / 20);
}

enum class Search : std::uint8_t {
  attempt,  // The whole attempt of a gang that had not changed.
  placement,
  reservation,
  precedence,
  consolidation,
  preemption,
  reclaim,  // A preemption that may take victims from other queues.
};

struct FailedSearch {
  Search search = Search::attempt;

  // It answers for the gang that searched, and for those whose main members are all at least this
  // large and that stay longer than this.
  std::uint64_t arrival = 0;
  Size size;
  Duration longer_than = -1ms;
  bool only_for_equal_size = false;
  bool only_for_stated_stays = false;

  std::optional<Refusal> preemption_blocker;
  std::string ns;  // The blocker may name objects of this namespace.

  Time at;
  std::uint64_t as_of = 0;  // How many changes to the cluster there had been.
  Steps cost = 0;
  Duration cache_time{};  // With 0, the failure is cached for one round.
  std::uint64_t round = 0;
  Time retry_at = kNever;         // When time alone could change the result.
  std::optional<Time> repeat_at;  // Its turn to be repeated, once its cache time is over.

  bool answers_for(std::uint64_t gang, const GangSize& its) const {
    const bool is_large_enough =
        only_for_equal_size ? its.least == size && its.most == size : size.fits_in(its.least);
    return (gang == arrival || is_large_enough) && its.stay > longer_than &&
           !(only_for_stated_stays && its.stay == Duration::max());
  }
  Time stands_until() const { return repeat_at ? *repeat_at - 1ms : at + cache_time; }
};

// Repeated searches run one after another, each followed by a pause that is many times its cost. So
// they take a small part of the time, however many kinds of gang wait in vain. A first search never
// waits.
class RepeatPacer {
 public:
  // Whether the failure still stands. It is given its turn if its cache time is over.
  bool stands(FailedSearch& failure, Time now, std::uint64_t round);

 private:
  Time next_repeat_;
};

}  // namespace weft
