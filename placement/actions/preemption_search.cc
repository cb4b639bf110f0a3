#include "placement/actions/preemption_search.h"

#include <algorithm>

#include "placement/search/shapes.h"

namespace weft {
namespace {

// A gang that stops waiting frees nothing, so it does not wake the preemptors that it held back.
constexpr Duration kObjectionReview = 30s;

}  // namespace

Search PreemptionSearch::kind_for(std::span<const QuotaScope> scopes) {
  const auto reclaims = [](const QuotaScope& each) { return each.within != kNoQueue; };
  return std::ranges::any_of(scopes, reclaims) ? Search::reclaim : Search::preemption;
}

std::optional<VictimSelection> PreemptionSearch::run(Gang& gang, const Attempt::Unmet& unmet,
                                                     std::span<const QuotaScope> scopes, Time now) {
  if (const auto* failure = queue_.find_failure(kind_for(scopes), gang, unmet.status, now)) {
    gang.preemption_blocker = failure->preemption_blocker;
    return std::nullopt;
  }
  const Steps steps = state_.cluster().steps();
  VictimSelector::Result result = selector_.select(gang, unmet.ask, scopes, now);
  while (result.selection && add_windows_met_later(gang, unmet.status, *result.selection, now)) {
    result = selector_.select(gang, unmet.ask, scopes, now);
  }
  if (result.selection) result.blocker = forecast_.find_objection(gang, *result.selection, now);
  if (result.selection && result.blocker) {
    result.retry_at = std::min(result.retry_at, now + kObjectionReview);
  }
  gang.preemption_blocker = result.blocker;
  gang.retry_at = std::min(gang.retry_at, result.retry_at);
  if (result.selection && !result.blocker) return std::move(result.selection);

  FailedSearch failure = describe_failure(gang, unmet, scopes, result, now);
  failure.cost = state_.cluster().steps() - steps;
  queue_.add_failure(gang, unmet.status, std::move(failure));
  return std::nullopt;
}

// The gang starts only when its victims have left, and may then no longer end before a window.
// Returns whether that is so on the selected nodes.
bool PreemptionSearch::add_windows_met_later(Gang& gang, const GangStatus& status,
                                             const VictimSelection& selection, Time now) const {
  constexpr Duration kTimeToEvict = 10s;
  const WindowReservations& windows = reservations_.windows();
  if (windows.empty()) return false;
  Duration grace{};
  for (const Pod* victim : selection.victims) grace = std::max(grace, victim->spec.grace);
  bool has_added = false;
  for (const std::size_t position :
       windows.list_binding(gang, now + grace + kTimeToEvict, status.longest_stay(state_))) {
    const NodeBits& nodes = windows.by_position().at(position).nodes;
    const auto is_there = [&](const Allocation& each) { return nodes.contains(each.node); };
    if (std::ranges::any_of(selection.allocations, is_there)) {
      has_added |= gang.windows.insert(position).second;
    }
  }
  return has_added;
}

// If an equivalent gang of another size has failed too, this tries whether any size would.
FailedSearch PreemptionSearch::describe_failure(const Gang& gang, const Attempt::Unmet& unmet,
                                                std::span<const QuotaScope> scopes,
                                                const VictimSelector::Result& result, Time now) {
  const GangSize size = GangSize::of(unmet.status, unmet.status.longest_stay(state_));
  FailedSearch failure = queue_.describe_failure(kind_for(scopes), gang, size, now);
  // A larger gang may have other victims, to which there is no objection. And the guarantees of
  // work without GPUs go by its size, so more of it can have better grounds.
  failure.only_for_equal_size =
      result.selection || !std::ranges::all_of(scopes, &QuotaScope::by_gpus);
  if (!failure.only_for_equal_size && queue_.has_failure(failure.search, gang, unmet.status)) {
    const auto at_least = selector_.select(gang, SizelessAsk(unmet.ask).ask(), scopes, now);
    if (!at_least.selection && at_least.blocker.has_value() == result.blocker.has_value()) {
      failure.size = {};
    }
  }
  if (result.blocker) failure.ns = gang.members.front()->spec.ref.ns;
  failure.preemption_blocker = result.blocker;
  failure.retry_at = result.retry_at;
  failure.cache_time =
      cache_time_for(state_.accounting().count_pods() + std::ssize(state_.cluster().nodes()));
  return failure;
}

}  // namespace weft
