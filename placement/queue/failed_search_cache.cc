#include "placement/queue/failed_search_cache.h"

#include <algorithm>

namespace weft {
namespace {

constexpr Duration kRemembered = 10min;

}  // namespace

const FailedSearchCache::Failure* FailedSearchCache::find(Search search, const Gang& gang,
                                                          Time now) {
  const auto alike = failures_.find(gang.members.front()->spec.request);
  if (alike == failures_.end()) return nullptr;
  const auto found = alike->second.find(key(search, gang));
  if (found == alike->second.end()) return nullptr;
  Failure& failure = found->second;
  if (now > failure.stands_until() && !failure.turn) {
    failure.turn = std::max(now, next_turn_);
    next_turn_ = *failure.turn + failure.rest;
  }
  if (now <= failure.stands_until()) return &failure;
  alike->second.erase(found);
  return nullptr;
}

void FailedSearchCache::note(Search search, const Gang& gang, Failure failure) {
  failures_[gang.members.front()->spec.request][key(search, gang)] = std::move(failure);
}

void FailedSearchCache::forget_the_old(Time now) {
  for (auto& [request, alike] : failures_) {
    std::erase_if(alike, [&](const auto& each) {
      return each.second.rest == 0s || each.second.stands_until() + kRemembered < now;
    });
  }
  std::erase_if(failures_, [](const auto& each) { return each.second.empty(); });
}

// Lone pods of one shape, queue, priority and namespace are alike. A gang is like itself alone.
FailedSearchCache::Key FailedSearchCache::key(Search search, const Gang& gang) {
  const bool is_plain = gang.name.empty() && gang.members.front()->rejected.empty() &&
                        gang.members.front()->membership().peer_rules.empty();
  return {search,
          is_plain ? 0 : gang.sort_key.arrival,
          is_plain ? std::hash<std::string>()(gang.members.front()->spec.ref.ns) : gang.roster,
          gang.queue,
          gang.priority(),
          gang.non_preemptible,
          gang.is_fenced};
}

}  // namespace weft
