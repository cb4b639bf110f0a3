#include "placement/state/rule_waiters.h"

#include <algorithm>

namespace weft {

void RuleWaiters::update(const Pod& pod) {
  const PodRules& rules = pod.profile->rules;
  if (!pod.allocation && (rules.can_await_pods() || !rules.anti_affinity.empty())) {
    pods_.insert(&pod);
  } else {
    pods_.erase(&pod);
  }
}

void RuleWaiters::note_arrival(const PodProfile& other) {
  has_changed_ = has_changed_ || std::ranges::any_of(pods_, [&](const Pod* pod) {
                   return pod->waits() && index_.can_help(other, *pod->profile);
                 });
}

void RuleWaiters::note_change(const PodProfile& before, const PodProfile& after) {
  note_arrival(after);
  const auto counted_it = [&](const Pod* pod) {
    const auto selects = [&](const AffinityTerm& term) {
      return index_.selects(term.pods, before);
    };
    return pod->waits() && (index_.can_help(before, *pod->profile) ||
                            std::ranges::any_of(pod->profile->rules.anti_affinity, selects));
  };
  has_changed_ = has_changed_ || std::ranges::any_of(pods_, counted_it);
}

void RuleWaiters::note_namespace_change() {
  has_changed_ = has_changed_ || !pods_.empty() || !index_.anti_affinity().empty();
}

}  // namespace weft
