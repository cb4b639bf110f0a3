// Gangs that are not whole: the room kept for them, and starts that broke off.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/scheduler.h"

namespace weft {

// Kept room is given up when its time is over, when the gang has its minimum without it, or when
// nothing is left that could fill it.
void Scheduler::review_vacancies(Gang& gang, const GangStatus& status, Time now) {
  if (gang.vacancies.empty()) return;
  const bool alive = std::ranges::any_of(
      gang.members, [](const Pod* pod) { return pod->phase != Phase::succeeded; });
  const bool is_abandoned = !alive && gang.controller.empty();
  std::map<std::pair<int, bool>, int> wanted;
  bool lapsed = false;
  std::erase_if(gang.vacancies, [&](const Vacancy& vacancy) {
    const bool is_for_lost = vacancy.rank.has_value();
    const auto [left, fresh] = wanted.try_emplace({vacancy.stage, is_for_lost}, kMaxGangSize);
    if (fresh && !is_for_lost) left->second = status.still_to_come(vacancy.stage);
    if (fresh && is_for_lost && !gang.members.empty())
      left->second = status.shortfall(vacancy.stage);
    const bool is_wanted = left->second-- > 0;
    if (is_wanted && !is_abandoned && now < vacancy.until) return false;
    lapsed = lapsed || (is_wanted && is_for_lost);
    cluster_.release(vacancy.allocation);
    return true;
  });
  const auto witness = std::ranges::find_if(gang.members, &Pod::runs);
  if (const int short_by = status.shortfall(status.stage());
      lapsed && short_by > 0 && witness != gang.members.end()) {
    notify(**witness, "GangBelowMinimum",
           fmt::format(
               "Gang {} is still {} below its minimum, and the room for them is no longer kept.",
               printable(gang.name), count_of(short_by, "member")));
  }
}

// The start that it was to end, perhaps an earlier run's, can no longer be told by its waiting.
void Scheduler::note_lost_start(const Pod& leaving) {
  if (leaving.gang == nullptr || leaving.phase >= Phase::bound) return;
  const auto awaits_it = [&](const Pod* pod) {
    return pod->phase == Phase::bound && pod->spec.start_id == leaving.uid();
  };
  if (std::ranges::any_of(leaving.gang->members, awaits_it)) {
    leaving.gang->partial_binds.insert(leaving.uid());
  }
}

// A start that broke off is completed if the rest still fit, and otherwise undone.
void Scheduler::review_broken_start(Gang& gang, const GangStatus& status, bool rest_cannot_fit,
                                    Time now) {
  if (std::ranges::count(gang.members, Phase::binding, &Pod::phase) > 0) return;
  if (status.stranded().empty()) {
    gang.undo_at = kNever;
    // One that is to be evicted may yet be spared, or outlive this run.
    const auto is_still_there = [&](const Pod* pod) {
      return pod->evicted && !pod->spec.terminating &&
             gang.partial_binds.contains(pod->spec.start_id);
    };
    if (std::ranges::any_of(gang.members, is_still_there)) return;
    // Nothing was bound, or all was; either way no room is owed.
    if (!std::exchange(gang.partial_binds, {}).empty() && !status.is_running())
      drop_vacancies(gang);
    return;
  }
  for (const Pod* pod : status.stranded()) gang.partial_binds.insert(pod->spec.start_id);
  gang.gate.resume(status.stranded().front()->spec.start_id);
  gang.undo_at = std::min(gang.undo_at, now + kHold);
  const bool under_way = std::ranges::any_of(gang.members, &Pod::holds);
  if (!rest_cannot_fit && (now < gang.undo_at || under_way)) return;
  drop_vacancies(gang);
  if (!cluster_.settings().evictions) return;
  for (Pod* pod : status.stranded()) {
    notify(*pod, "StartUndone",
           fmt::format("Evicted, because the start of gang {} broke off and cannot be completed.",
                       printable(gang.name)),
           Event::Tells::of_its_eviction);
    evict_regardless(*pod, now);
  }
}

void Scheduler::drop_vacancies(Gang& gang) {
  for (const Vacancy& vacancy : std::exchange(gang.vacancies, {}))
    cluster_.release(vacancy.allocation);
}

}  // namespace weft
