#include "placement/state/idle_replacements.h"

#include <fmt/core.h>

namespace weft {
namespace {

constexpr Duration kReplacementWait = 10min;

}  // namespace

void IdleReplacements::expect_for(const Pod& victim, Time now) {
  const OwnerRef& owner = victim.membership().owner->ref;
  if (!owner) return;
  std::erase_if(expected_, [&](const auto& each) { return each.second.until <= now; });
  Expected& expected = expected_[owner.uid];
  ++expected.count;
  expected.until = now + victim.spec.grace + kReplacementWait;
  const auto& policy = state_.accounting().tree()[victim.entry.charge.scope.queue].spec.idle;
  const bool backs_off = policy && victim.eviction.cause->for_gang.empty();
  expected.backoff_ends_at = backs_off ? now + policy->after : now;
}

void IdleReplacements::recognize(const PodSpec& spec, Time now) {
  const auto expected = expected_.find(spec.membership.owner->ref.uid);
  if (expected == expected_.end() || now >= expected->second.until) return;
  log_[spec.ref.uid] = expected->second.backoff_ends_at;
  if (--expected->second.count == 0) expected_.erase(expected);
  outbox_.notify(spec.ref, "ReplacesIdlePod",
                 "This pod replaces one that was evicted as idle, so it waits for free GPUs and "
                 "evicts no other pod. Delete it to get one that may.");
}

void IdleReplacements::apply_backoff(Pod& pod, Time now) const {
  const auto entry = log_.find(pod.uid());
  if (entry == log_.end() || now >= entry->second || !pod.waits()) return;
  pod.pause_backoff = Backoff(entry->second);
  pod.pause =
      Pod::Pause{{Reason::no_room,
                  fmt::format("It replaces a pod that was evicted as idle, and backs off until {}. "
                              "Delete it to get one that starts at once.",
                              format_seconds(entry->second))}};
}

void IdleReplacements::restore(const IdleReplacementLog& log, Time now) {
  for (const auto& [uid, backoff_ends_at] : log) {
    Pod* pod = state_.find_pod(uid);
    if (pod == nullptr || !pod->spec.node.empty()) continue;
    log_[uid] = backoff_ends_at;
    pod->spec.may_preempt = false;
    apply_backoff(*pod, now);
  }
}

}  // namespace weft
