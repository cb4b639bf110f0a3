#include "placement/model/pod_rules.h"

#include <algorithm>

namespace weft {

bool matches(const std::optional<LabelSelector>& selector, const Labels& labels) {
  return selector && std::ranges::all_of(
                         *selector, [&](const Requirement& each) { return each.matches(labels); });
}

bool PodRules::can_await_pods() const {
  return !affinity.empty() || std::ranges::any_of(spread, &SpreadConstraint::is_required);
}

}  // namespace weft
