#include "placement/queue/failed_search.h"

#include <algorithm>

namespace weft {

bool RepeatPacer::stands(FailedSearch& failure, Time now, std::uint64_t round) {
  // A step takes about 100 ns, so this is about 40 times the time of the search.
  constexpr Steps kStepsPerMillisecond = 250;
  if (failure.cache_time == 0s) return failure.round == round;
  if (now > failure.stands_until() && !failure.repeat_at) {
    failure.repeat_at = std::max(now, next_repeat_);
    next_repeat_ = *failure.repeat_at + Duration(failure.cost / kStepsPerMillisecond);
  }
  return now <= failure.stands_until();
}

}  // namespace weft
