#include "placement/state/pod.h"

#include <algorithm>
#include <tuple>

#include "placement/state/gang.h"

namespace weft {
namespace {

// An idle kube-scheduler reaches a new pod sooner than this, and shows whether it can use a
// nomination at all. A busy one finds the nomination already there, and saves a search.
constexpr Duration kNominationDelay = 100ms;

}  // namespace

bool Pod::is_victim_of(const Gang& preemptor) const {
  return is_victim() && eviction.cause->for_gang == preemptor.key;
}

std::int32_t Pod::priority() const {
  return gang == nullptr ? spec.priority : std::min(spec.priority, gang->priority());
}

Reason Pod::reason() const {
  if (gang != nullptr && gang->unreported_reason) return *gang->unreported_reason;
  return reporter.reason().value_or(Reason::no_room);
}

// A nomination blocks capacity for other pods, and kube-scheduler does not retry those when it is
// withdrawn. So a pod that kube-scheduler's own filters reject gets none until it reaches `filter`.
void Pod::plan_nomination(Parked parked, Time now) {
  nominate_at = parked == Parked::by_weft || spec.awaits_admission ? now : now + kNominationDelay;
  if (parked == Parked::in_tree) nominate_at = kNever;
}

std::optional<Duration> Pod::runtime_in(const QueueSpec& queue) const {
  if (!spec.terms.runtime || !queue.max_runtime) {
    return spec.terms.runtime ? spec.terms.runtime : queue.max_runtime;
  }
  return std::min(spec.terms.runtime, queue.max_runtime);
}

std::optional<Duration> Pod::stated_runtime_in(const QueueSpec& queue) const {
  const std::optional<Duration>& expected = membership().hints->expected_runtime;
  const std::optional<Duration> limit = runtime_in(queue);
  if (expected && limit) return std::min(expected, limit);
  return expected ? expected : limit;
}

bool Pod::asks_to_be_movable_in(const QueueSpec& queue) const {
  return membership().hints->movable.value_or(queue.movable.value_or(false));
}

// A member cannot restart without its gang, and a ResourceClaim may tie a pod to its node.
bool Pod::is_movable_in(const QueueSpec& queue) const {
  return asks_to_be_movable_in(queue) && membership().owner->recreates_pods &&
         !membership().forbids_restart && membership().gang.empty() && spec.terms.preemptible &&
         spec.invalid.empty() && spec.claims->empty();
}

Time Pod::ends_by(Time now) const {
  Time end = kNever;
  if (spec.terminating) {
    end = spec.gone_by.value_or(now + spec.grace);
  } else if (is_victim() && now >= refused_until) {
    end = eviction.done_at.value_or(now) + spec.grace;
  } else if (!is_victim() && entry.runtime) {
    end = (phase == Phase::bound ? spec.terms.bound_at : now) + *entry.runtime + spec.grace;
  }
  return end < now - kOverdue ? kNever : std::max(end, now);
}

Duration Pod::time_run(Time now) const {
  const Time since = std::max(spec.terms.bound_at, spec.running_since);
  return spec.is_starting || since > now ? Duration() : now - since;
}

bool Pod::is_leaving(Time now) const {
  if (phase != Phase::bound || !(is_victim() || spec.terminating) || ends_by(now) == kNever) {
    return false;
  }
  return !is_to_be_replaced();
}

bool Pod::is_to_be_replaced() const {
  const auto is_alive = [](const Pod* other) {
    return !other->spec.terminating && other->phase != Phase::succeeded;
  };
  return in_whole_start && (!is_victim() || eviction.cause->keeps_capacity) && gang != nullptr &&
         (!gang->controller.empty() || std::ranges::any_of(gang->members, is_alive));
}

bool in_rank_order(const Pod* a, const Pod* b) {
  const auto rank = [](const Pod* pod) {
    return std::tuple<bool, const Rank&, std::uint64_t>(pod->spec.request.resources.gpus > 0,
                                                        pod->membership().rank, pod->arrival);
  };
  return rank(a) < rank(b);
}

}  // namespace weft
