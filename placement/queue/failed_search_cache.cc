#include "placement/queue/failed_search_cache.h"

#include <algorithm>

namespace weft {

const FailedSearchCache::Failure* FailedSearchCache::find(const Key& key, Time now) {
  const auto entry = failures_.find(key);
  if (entry == failures_.end()) return nullptr;
  Failure& failure = entry->second;
  if (now > failure.stands_until() && !failure.repeat_at) {
    failure.repeat_at = std::max(now, next_repeat_);
    next_repeat_ = *failure.repeat_at + failure.cache_time;
  }
  if (now <= failure.stands_until()) return &failure;
  failures_.erase(entry);
  return nullptr;
}

void FailedSearchCache::expire(Time now) {
  // After this long, the next such search counts as a first one.
  constexpr Duration kRemembered = 10min;
  std::erase_if(failures_, [&](const auto& entry) {
    const Failure& failure = entry.second;
    return failure.cache_time == 0s || failure.stands_until() + kRemembered < now;
  });
}

}  // namespace weft
