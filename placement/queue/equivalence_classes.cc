#include "placement/queue/equivalence_classes.h"

#include <algorithm>

#include "placement/search/admission.h"

namespace weft {
namespace {

// Whether it starts whole or not at all, and only what it asks decides which.
bool is_plain(const Gang& gang, const GangStatus& status, Time now) {
  const auto has_a_past = [](const Pod* pod) {
    return !pod->rejected.empty() || pod->spec.is_hopeless ||
           !pod->membership().peer_rules.empty() || !pod->membership().later.empty();
  };
  return gang.sort_key.is_new && gang.vacancies.empty() && !gang.preemption &&
         !gang.awaits_verdict && !gang.evicted_in_vain_at && now >= gang.backs_off_until &&
         now >= gang.owner_expected_until() && status.available().size() == gang.members.size() &&
         std::ssize(gang.members) == status.needed() &&
         std::ranges::none_of(gang.members, has_a_past);
}

}  // namespace

void EquivalenceClasses::add(Gang& gang, const GangStatus& status, Duration runs_for, Time now) {
  // No room helps these. What would, gives them a turn.
  if (status.not_ready_reason() || !gang.queue_problem.empty()) return;
  Likeness likeness{.only_gang = gang.sort_key.arrival};
  std::optional<Amounts> demand;
  if (is_plain(gang, status, now)) {
    demand = demand_of(status.ask_for(status.available()));
    likeness = {.queue = gang.queue,
                .priority = gang.priority(),
                .non_preemptible = gang.non_preemptible,
                .runs_for = runs_for,
                .layout = status.layout()};
    for (const Pod* pod : status.available()) {
      auto& runs = likeness.members;
      if (runs.empty() || runs.back().first != pod->spec.request) {
        runs.emplace_back(pod->spec.request, 0);
      }
      ++runs.back().second;
      likeness.may_preempt = likeness.may_preempt && pod->spec.may_preempt;
    }
  }
  const auto cohort = of_gang_[&gang] =
      cohorts_.try_emplace(std::move(likeness), Cohort{.demand = std::move(demand)}).first;
  cohort->second.line[gang.sort_key] = &gang;
}

void EquivalenceClasses::remove(const Gang& gang) {
  const auto entry = of_gang_.extract(&gang);
  if (!entry) return;
  GangsInOrder& cohort = entry.mapped()->second.line;
  cohort.erase(gang.sort_key);
  if (cohort.empty()) cohorts_.erase(entry.mapped());
}

void EquivalenceClasses::add_firsts_to(GangsInOrder& round) const {
  for (const auto& [likeness, cohort] : cohorts_) round.insert(*cohort.line.begin());
}

const Amounts* EquivalenceClasses::demand_if_plain(const Gang& gang) const {
  const auto entry = of_gang_.find(&gang);
  if (entry == of_gang_.end()) return nullptr;
  const std::optional<Amounts>& demand = entry->second->second.demand;
  return demand ? &*demand : nullptr;
}

Gang* EquivalenceClasses::behind(const Gang& gang) const {
  const auto entry = of_gang_.find(&gang);
  if (entry == of_gang_.end()) return nullptr;
  const GangsInOrder& cohort = entry->second->second.line;
  const auto next = cohort.upper_bound(gang.sort_key);
  return next == cohort.end() ? nullptr : next->second;
}

}  // namespace weft
