#include "placement/actions/runtime_limit.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/duration.h"

namespace weft {

Duration notice_for(Duration allowed) {
  return std::min(allowed / 2, std::clamp<Duration>(allowed / 10, 1min, 1h));
}

// A victim keeps its time of checking, so that the limit applies again if its eviction is
// cancelled.
void RuntimeLimit::check(Pod& pod, Time now) {
  if (pod.phase != Phase::bound || pod.is_victim()) return;
  const std::optional<Duration> limit = pod.spec.terms.runtime;
  pod.runtime_check_at = limit && state_.settings().evictions ? enforce(pod, *limit, now) : kNever;
}

// Returns when to check again.
Time RuntimeLimit::enforce(Pod& pod, Duration limit, Time now) {
  const Time end = pod.spec.terms.bound_at + limit;
  const Time warn_at = end - notice_for(limit);
  if (now < warn_at) return warn_at;
  if (now >= end) {
    // A pod that is already terminating is only marked, so that no replacement is waited for.
    const EvictionCause cause{
        .reason = "RuntimeExceeded",
        .text = fmt::format("Evicted, because the pod's runtime limit of {} is up.",
                            format_duration(limit)),
        .is_overrun = true};
    evictor_.evict(pod, pod.spec.terminating ? EvictionCause() : cause,
                   Evictor::Persistence::insists, now);
  } else if (!pod.spec.terminating && !std::exchange(pod.runtime_warning_sent, true)) {
    outbox_.notify(
        pod.spec.ref, "RuntimeEnding",
        fmt::format("This pod will be evicted at {}, when its runtime limit of {} is up.",
                    format_seconds(end), format_duration(limit)));
  }
  return end;
}

}  // namespace weft
