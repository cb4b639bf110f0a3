#include "placement/cohorts.h"

#include <algorithm>

#include "placement/admission.h"

namespace weft {
namespace {

// Whether it starts whole or not at all, and only what it asks decides which.
bool is_plain(const Gang& gang, const RollCall& roll, Time now) {
  const auto has_a_past = [](const Pod* pod) {
    return !pod->rejected.empty() || pod->spec.is_hopeless ||
           !pod->membership().peer_rules.empty() || !pod->membership().later.empty();
  };
  return gang.turn.is_new && gang.vacancies.empty() && !gang.preemption && !gang.awaits_verdict &&
         !gang.evicted_in_vain_at && now >= gang.backs_off_until &&
         now >= gang.owner_expected_until() && roll.available().size() == gang.members.size() &&
         std::ssize(gang.members) == roll.needed() &&
         std::ranges::none_of(gang.members, has_a_past);
}

}  // namespace

void Cohorts::add(Gang& gang, const RollCall& roll, Duration runs_for, Time now) {
  // No room helps these. What would, gives them a turn.
  if (roll.objection() || !gang.queue_problem.empty()) return;
  Likeness likeness{.only_gang = gang.turn.arrival};
  std::optional<Amounts> demand;
  if (is_plain(gang, roll, now)) {
    demand = demand_of(roll.ask_for(roll.available()));
    likeness = {.queue = gang.queue,
                .priority = gang.priority(),
                .is_firm = gang.is_firm,
                .runs_for = runs_for,
                .layout = roll.layout()};
    for (const Pod* pod : roll.available()) {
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
  cohort->second.line[gang.turn] = &gang;
}

void Cohorts::remove(const Gang& gang) {
  const auto entry = of_gang_.extract(&gang);
  if (!entry) return;
  Line& cohort = entry.mapped()->second.line;
  cohort.erase(gang.turn);
  if (cohort.empty()) cohorts_.erase(entry.mapped());
}

void Cohorts::add_firsts_to(Line& round) const {
  for (const auto& [likeness, cohort] : cohorts_) round.insert(*cohort.line.begin());
}

const Amounts* Cohorts::demand_if_plain(const Gang& gang) const {
  const auto entry = of_gang_.find(&gang);
  if (entry == of_gang_.end()) return nullptr;
  const std::optional<Amounts>& demand = entry->second->second.demand;
  return demand ? &*demand : nullptr;
}

Gang* Cohorts::behind(const Gang& gang) const {
  const auto entry = of_gang_.find(&gang);
  if (entry == of_gang_.end()) return nullptr;
  const Line& cohort = entry->second->second.line;
  const auto next = cohort.upper_bound(gang.turn);
  return next == cohort.end() ? nullptr : next->second;
}

}  // namespace weft
