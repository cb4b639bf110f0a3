// Answers for people who ask. They leave every decision as it was.
#include <algorithm>

#include "placement/scheduler.h"

namespace weft {

bool Scheduler::is_in_line(const Gang& gang) {
  const auto member = std::ranges::find_if(gang.members, &Pod::waits);
  return member != gang.members.end() && is_cured_by_waiting((*member)->reason());
}

Forecast Scheduler::forecast(const std::string& key, Time now) {
  Gang& gang = gangs_.at(key);
  const GangStatus status(gang);
  gang.is_fenced =
      reservation_ && reservation_->gang != &gang && must_respect_reservation(gang, status, now);
  Forecast forecast{.why = explain(gang, status, cluster_.stamp())};
  const std::optional<GangAsk> ask =
      objection_to(gang, status) ? std::nullopt : status.ask_for_next();
  if (!ask || !is_cured_by_waiting(forecast.why.reason)) return forecast;

  // Those that the order puts before the one with the reservation cannot use their turn.
  const Gang* first = reservation_ ? reservation_->gang : nullptr;
  if (first != nullptr) forecast.place_in_line = forecast.length_of_line = 1;
  FairOrder order(accounting_.accounts(), waiting_);
  while (const Gang* each = order.next()) {
    if (each == first) continue;
    if (each == &gang || is_in_line(*each)) ++forecast.length_of_line;
    if (each == &gang) forecast.place_in_line = forecast.length_of_line;
  }

  if (gang.preemption) {
    foresee_preemption(gang, forecast, now);
    return forecast;
  }

  const bool is_first = first == &gang;
  gang.is_fenced = false;  // The question is when there is room, whoever then takes it.
  const std::optional<Reservation> wait =
      is_first ? reservation_ : find_reservation(gang, *ask, now);
  if (!wait) return forecast;
  forecast.capacity_by = wait->start;
  forecast.is_promised = is_first && !wait->room.empty();
  for (const Pod* pod : accounting_.all_pods()) {
    const auto has_backfilled = [&](const Allocation& room) {
      return room.node == pod->allocation->node && !(room.gpus & pod->allocation->gpus).empty();
    };
    if (wait->awaited.contains(pod->arrival) || std::ranges::any_of(wait->room, has_backfilled)) {
      forecast.blockers.push_back(pod);
    }
  }
  return forecast;
}

void Scheduler::foresee_preemption(const Gang& gang, Forecast& forecast, Time now) const {
  std::set<NodeId> nodes;
  for (const Allocation& allocation : gang.preemption->room) nodes.insert(allocation.node);
  forecast.is_promised = true;
  forecast.capacity_by = now;
  for (const auto& [arrival, pod] : accounting_.departing()) {
    if (pod->eviction.for_gang != gang.key && !nodes.contains(pod->allocation->node)) continue;
    forecast.blockers.push_back(pod);
    forecast.capacity_by = std::max(forecast.capacity_by, pod->ends_by(now));
  }
}

Rationale Scheduler::justify(std::span<const Pod* const> members) {
  return find_rationale(cluster_, planner_, members);
}

}  // namespace weft
