#include "placement/actions/rolling_update.h"

#include <algorithm>

namespace weft {
namespace {

// By then the service's controller has removed the old replicas that it may remove itself.
constexpr Duration kControllerWait = 5s;

}  // namespace

bool supersedes(const Pod& pod, const Pod& old) {
  const Revision& its = pod.membership().owner->revision;
  const Revision& earlier = old.membership().owner->revision;
  return its.service == earlier.service && earlier.number > 0 && earlier.number < its.number;
}

std::vector<Pod*> list_replaceable(const State& state, Gang& gang, Time now) {
  if (!gang.is_in_rolling_update || !gang.name.empty() || !gang.may_evict(state.settings())) {
    return {};
  }
  const Pod& pod = *gang.members.front();
  const Revision& revision = pod.membership().owner->revision;
  std::vector<Pod*> replicas = state.revisions().list_all(revision.service);
  const auto serves = [](const Pod* each) {
    return each->runs() && !each->spec.is_starting && !each->spec.is_unready;
  };
  const bool is_settled = std::ranges::all_of(replicas, serves);
  const bool has_all = std::ssize(replicas) >= revision.replicas;
  std::erase_if(replicas, [&](const Pod* each) { return !supersedes(pod, *each); });
  if (replicas.empty()) return {};
  // Nothing else wakes the gang when a replica turns ready.
  gang.retry_at = std::min(gang.retry_at, now + kControllerWait);
  gang.update_stuck_since = is_settled && has_all ? std::min(gang.update_stuck_since, now) : kNever;
  if (gang.update_stuck_since <= now - kControllerWait - revision.min_ready) return replicas;
  if (now < pod.seen_at + kControllerWait) return {};
  std::erase_if(replicas, [&](const Pod* each) { return !each->runs() || serves(each); });
  return replicas;
}

}  // namespace weft
