// Gangs that are not whole: the room kept for them, and starts that broke off.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/scheduler.h"

namespace weft {

// Kept room is given up when its time is over, when the gang has its minimum without it, or when
// nothing is left that could fill it.
void Scheduler::review_vacancies(Gang& gang, const RollCall& roll, Time now) {
  if (gang.vacancies.empty()) return;
  const bool alive = std::ranges::any_of(
      gang.members, [](const Pod* pod) { return pod->stage != Stage::succeeded; });
  const bool is_abandoned = !alive && gang.controller.empty();
  std::map<std::pair<int, bool>, int> wanted;
  bool lapsed = false;
  std::erase_if(gang.vacancies, [&](const Vacancy& vacancy) {
    const bool is_for_lost = vacancy.rank.has_value();
    const auto [left, fresh] = wanted.try_emplace({vacancy.stage, is_for_lost}, kMaxGangSize);
    if (fresh && !is_for_lost) left->second = roll.still_to_come(vacancy.stage);
    if (fresh && is_for_lost && !gang.members.empty()) left->second = roll.shortfall(vacancy.stage);
    const bool is_wanted = left->second-- > 0;
    if (is_wanted && !is_abandoned && now < vacancy.until) return false;
    lapsed = lapsed || (is_wanted && is_for_lost);
    cluster_.release(vacancy.claim);
    return true;
  });
  const auto witness = std::ranges::find_if(gang.members, &Pod::runs);
  if (const int short_by = roll.shortfall(roll.stage());
      lapsed && short_by > 0 && witness != gang.members.end()) {
    notify(**witness, "GangBelowMinimum",
           fmt::format(
               "Gang {} is still {} below its minimum, and the room for them is no longer kept.",
               printable(gang.name), count_of(short_by, "member")));
  }
}

// The start that it was to end, perhaps an earlier run's, can no longer be told by its waiting.
void Scheduler::note_lost_start(const Pod& leaving) {
  if (leaving.gang == nullptr || leaving.stage >= Stage::bound) return;
  const auto awaits_it = [&](const Pod* pod) {
    return pod->stage == Stage::bound && pod->spec.start_id == leaving.uid();
  };
  if (std::ranges::any_of(leaving.gang->members, awaits_it)) {
    leaving.gang->broken_starts.insert(leaving.uid());
  }
}

// A start that broke off is completed if the rest still fit, and otherwise undone.
void Scheduler::review_broken_start(Gang& gang, const RollCall& roll, bool rest_cannot_fit,
                                    Time now) {
  if (std::ranges::count(gang.members, Stage::binding, &Pod::stage) > 0) return;
  if (roll.stranded().empty()) {
    gang.undo_at = kNever;
    // One that is to be evicted may yet be spared, or outlive this run.
    const auto is_still_there = [&](const Pod* pod) {
      return pod->evicted && !pod->spec.terminating &&
             gang.broken_starts.contains(pod->spec.start_id);
    };
    if (std::ranges::any_of(gang.members, is_still_there)) return;
    // Nothing was bound, or all was; either way no room is owed.
    if (!std::exchange(gang.broken_starts, {}).empty() && !roll.is_running()) drop_vacancies(gang);
    return;
  }
  for (const Pod* pod : roll.stranded()) gang.broken_starts.insert(pod->spec.start_id);
  gang.gate.resume(roll.stranded().front()->spec.start_id);
  gang.undo_at = std::min(gang.undo_at, now + kHold);
  const bool under_way = std::ranges::any_of(gang.members, &Pod::holds);
  if (!rest_cannot_fit && (now < gang.undo_at || under_way)) return;
  drop_vacancies(gang);
  if (!cluster_.settings().evictions) return;
  for (Pod* pod : roll.stranded()) {
    notify(*pod, "StartUndone",
           fmt::format("Evicted, because the start of gang {} broke off and cannot be completed.",
                       printable(gang.name)),
           Notice::Tells::of_its_eviction);
    evict_regardless(*pod, now);
  }
}

void Scheduler::drop_vacancies(Gang& gang) {
  for (const Vacancy& vacancy : std::exchange(gang.vacancies, {})) cluster_.release(vacancy.claim);
}

}  // namespace weft
