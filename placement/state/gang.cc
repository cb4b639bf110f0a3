#include "placement/state/gang.h"

#include <algorithm>
#include <tuple>
#include "base/text.h"

namespace weft {
namespace {

// An idle kube-scheduler reaches a fresh pod sooner than this, and shows whether it can use a
// nomination at all. A busy one finds the nomination waiting, and is spared a search.
constexpr Duration kNominationDelay = 100ms;

constexpr Duration kOwnerWait = 2s;

}  // namespace

Reason Pod::reason() const {
  if (gang != nullptr && gang->reason) return *gang->reason;
  return reporter.reason().value_or(Reason::no_room);
}

// A nomination blocks its room for other pods, and kube-scheduler does not retry those when it is
// withdrawn. So a pod that kube-scheduler's own filters refuse gets none until it reaches weft's.
void Pod::plan_nomination(Parked parked, Time now) {
  nominate_at = parked == Parked::by_weft ? now : now + kNominationDelay;
  if (parked == Parked::in_tree) nominate_at = kNever;
}

std::optional<Duration> Pod::runtime_in(const QueueSpec& queue) const {
  if (!spec.terms.runtime || !queue.max_runtime) {
    return spec.terms.runtime ? spec.terms.runtime : queue.max_runtime;
  }
  return std::min(spec.terms.runtime, queue.max_runtime);
}

Time Pod::ends_by(Time now) const {
  Time end = kNever;
  if (spec.terminating) {
    end = spec.gone_by.value_or(now + spec.grace);
  } else if (evicted && now >= refused_until) {
    end = (eviction.is_done ? eviction.at : now) + spec.grace;
  } else if (!evicted && entry.runtime) {
    end = (phase == Phase::bound ? spec.terms.bound_at : now) + *entry.runtime + spec.grace;
  }
  return end < now - kOverdue ? kNever : std::max(end, now);
}

bool Pod::is_leaving(Time now) const {
  if (phase != Phase::bound || !(evicted || spec.terminating) || ends_by(now) == kNever) {
    return false;
  }
  return evicted || !is_to_be_replaced();
}

bool Pod::is_to_be_replaced() const {
  return in_whole_start && !evicted && gang != nullptr &&
         (!gang->controller.empty() || std::ranges::any_of(gang->members, [](const Pod* other) {
           return !other->spec.terminating && other->phase != Phase::succeeded;
         }));
}

bool in_rank_order(const Pod* a, const Pod* b) {
  const auto rank = [](const Pod* pod) {
    return std::tuple<bool, const Rank&, std::uint64_t>(pod->spec.request.resources.gpus > 0,
                                                        pod->membership().rank, pod->arrival);
  };
  return rank(a) < rank(b);
}

std::string describe(const Gang& gang, const Pod& member) {
  const PodRef& ref = member.spec.ref;
  return gang.name.empty() ? "pod " + ref.path() : "gang " + ref.ns + '/' + printable(gang.name);
}

Time Gang::oldest() const {
  Time oldest = kNever;
  for (const Pod* pod : members) {
    if (pod->phase != Phase::succeeded) oldest = std::min(oldest, pod->spec.created);
  }
  return oldest;
}

Time Gang::owner_expected_until() const {
  Time until;
  for (const Pod* pod : members) {
    if (pod->waits() && pod->membership().owner_unseen) {
      until = std::max(until, pod->seen_at + kOwnerWait);
    }
  }
  return until;
}

}  // namespace weft
