#include "placement/actions/start_timeout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "placement/actions/gang_restart.h"
#include "placement/state/elastic_members.h"

namespace weft {
namespace {

constexpr Backoff::Policy kAfterFailedStart{1min, 1h};
constexpr Duration kFailedStartRemembered = 24h;

}  // namespace

ActionResult StartTimeout::run(Attempt& attempt, Cycle& cycle) {
  const std::optional<Duration> timeout = state_.settings().start_timeout;
  if (!timeout) return ActionResult::try_next_action;
  Gang& gang = attempt.gang;
  const Time now = cycle.now;
  const std::vector<Pod*> running = list_restartable(attempt, state_.settings());
  if (running.empty()) return ActionResult::try_next_action;

  std::vector<Pod*> late;
  Time next_due = kNever;
  for (Pod* pod : running) {
    const Time due = pod->spec.terms.bound_at + *timeout;
    if (now < due) next_due = std::min(next_due, due);
    if (now >= due && pod->spec.is_starting) late.push_back(pod);
  }
  gang.retry_at = std::min(gang.retry_at, next_due);
  if (late.empty() || can_do_without(gang, late)) {
    if (next_due == kNever && attempt.status.has_its_minimum()) failed_starts_.erase(gang.key);
    return ActionResult::try_next_action;
  }
  if (!do_budgets_allow_restart(gang, running, state_.pdbs(), now)) {
    return ActionResult::try_next_action;
  }

  const Time backs_off_until = record_failure(gang, running, late, now).backoff.until();
  const EvictionCause cause = describe_restart(fmt::format(
      "Evicted to restart gang {}: its member {} was not running {} after it was bound to {}. The "
      "gang is not placed again before {}.",
      printable(gang.name), late.front()->spec.ref.name, format_duration(*timeout),
      state_.cluster()[late.front()->allocation->node].spec.name, format_seconds(backs_off_until)));
  reservations_.release(gang, Reservation::Kind::member);
  for (Pod* pod : running) evictor_.evict(*pod, cause, Evictor::Persistence::none, now);
  for (Pod* pod : running) evictor_.send(*pod, Evictor::Persistence::insists, now);
  for (Pod* pod : gang.members) apply_backoff(*pod, now);
  return ActionResult::done;
}

const StartTimeout::FailedStart& StartTimeout::record_failure(const Gang& gang,
                                                              std::span<Pod* const> running,
                                                              std::span<Pod* const> late,
                                                              Time now) {
  std::erase_if(failed_starts_, [&](const auto& each) {
    return each.second.backoff.until() + kFailedStartRemembered < now;
  });
  FailedStart& failed = failed_starts_[gang.key];
  if (!failed.controllers.contains(gang.controller)) failed = {};
  failed.backoff.fail(kAfterFailedStart, now);
  for (const Pod* pod : running) failed.controllers.insert(pod->membership().controller);
  failed.nodes.clear();
  for (const Pod* pod : late) failed.nodes.push_back(pod->allocation->node);
  return failed;
}

void StartTimeout::apply_backoff(Pod& pod, Time now) const {
  const auto failed = pod.waits() ? failed_starts_.find(pod.gang->key) : failed_starts_.end();
  if (failed == failed_starts_.end() ||
      !failed->second.controllers.contains(pod.membership().controller)) {
    return;
  }
  pod.gang->failed_nodes = failed->second.nodes;
  const Time until = failed->second.backoff.until();
  if (now >= until) return;
  pod.pause_backoff = Backoff(until);
  pod.pause =
      Pod::Pause{{Reason::no_room,
                  fmt::format("Its gang did not start within startTimeout, and backs off until {}.",
                              format_seconds(until))}};
  reconciler_.reconcile(pod, now);
}

}  // namespace weft
