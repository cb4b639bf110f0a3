#include "placement/queue/equivalence_classes.h"

#include "placement/search/admission.h"

namespace weft {

void EquivalenceClasses::add(Gang& gang, const GangStatus& status, Duration runs_for, Time now) {
  // Capacity does not help such a gang, and whatever would help marks it as changed.
  if (status.not_ready_reason() || !gang.queue_problem.empty()) return;
  const auto [entry, is_new] =
      classes_.try_emplace({runs_for, EquivalenceKey::of(gang, status, now)});
  if (is_new && !entry->first.second.is_unique()) {
    entry->second.demand = demand_of(status.ask_for(status.available()));
  }
  entry->second.gangs[gang.sort_key] = &gang;
  by_gang_[&gang] = entry;
}

void EquivalenceClasses::remove(const Gang& gang) {
  const auto entry = by_gang_.extract(&gang);
  if (!entry) return;
  GangsInOrder& gangs = entry.mapped()->second.gangs;
  gangs.erase(gang.sort_key);
  if (gangs.empty()) classes_.erase(entry.mapped());
}

void EquivalenceClasses::add_firsts_to(GangsInOrder& round) const {
  for (const auto& [key, each] : classes_) round.insert(*each.gangs.begin());
}

Gang* EquivalenceClasses::behind(const Gang& gang) const {
  const Class* own = class_of(gang);
  if (own == nullptr) return nullptr;
  const auto next = own->gangs.upper_bound(gang.sort_key);
  return next == own->gangs.end() ? nullptr : next->second;
}

const Amounts* EquivalenceClasses::demand_if_plain(const Gang& gang) const {
  const Class* own = class_of(gang);
  return own != nullptr && own->demand ? &*own->demand : nullptr;
}

const EquivalenceClasses::Class* EquivalenceClasses::class_of(const Gang& gang) const {
  const auto entry = by_gang_.find(&gang);
  return entry == by_gang_.end() ? nullptr : &entry->second->second;
}

}  // namespace weft
