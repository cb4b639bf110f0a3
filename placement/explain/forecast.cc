#include "placement/explain/forecast.h"

#include <algorithm>

#include "placement/actions/earliest_start.h"

namespace weft {
namespace {

bool is_helped_by_waiting(const Gang& gang) {
  const auto member = std::ranges::find_if(gang.members, &Pod::waits);
  return member != gang.members.end() && is_cured_by_waiting((*member)->reason());
}

}  // namespace

Forecast Forecaster::forecast(Gang& gang, Time now) {
  const GangStatus status(gang, reservations_);
  const Reservation* head = reservations_.queue_head();
  const bool is_head = reservations_.is_queue_head(gang);
  const bool respects_head =
      head != nullptr && !is_head && head->is_delayed_by(status.longest_stay(state_), now);
  Forecast forecast{.why = explainer_.explain(gang, status, respects_head)};
  const std::optional<GangAsk> ask =
      status.find_obstacle(admission_.planner()) ? std::nullopt : status.ask_for_next();
  if (!ask || !is_cured_by_waiting(forecast.why.reason)) return forecast;

  add_position(gang, forecast);
  if (const Reservation* preemption = reservations_.find(gang, Reservation::Kind::preemption)) {
    add_victims(*preemption, forecast, now);
  } else if (is_head) {
    add_awaited(*head, forecast);
    forecast.is_reserved = !head->allocations.empty();
  } else if (const auto wait =
                 find_earliest_start(state_, reservations_, admission_, gang, *ask, now)) {
    // This says when there will be capacity, whichever gang then takes it.
    add_awaited(*wait, forecast);
  }
  return forecast;
}

// The queue head comes first, since the gangs that sort before it cannot use their position.
void Forecaster::add_position(const Gang& gang, Forecast& forecast) const {
  if (reservations_.queue_head() != nullptr) forecast.queue_position = forecast.queue_length = 1;
  FairOrder order(state_.accounting().accounts(), queue_.waiting());
  while (const Gang* each = order.next()) {
    if (reservations_.is_queue_head(*each)) continue;
    if (each == &gang || is_helped_by_waiting(*each)) ++forecast.queue_length;
    if (each == &gang) forecast.queue_position = forecast.queue_length;
  }
}

void Forecaster::add_victims(const Reservation& preemption, Forecast& forecast, Time now) const {
  std::set<NodeId> nodes;
  for (const Allocation& allocation : preemption.allocations) nodes.insert(allocation.node);
  forecast.is_reserved = true;
  forecast.capacity_by = now;
  for (const auto& [arrival, pod] : state_.accounting().departing()) {
    if (!pod->is_victim_of(*preemption.owner) && !nodes.contains(pod->allocation->node)) continue;
    forecast.blockers.push_back(pod);
    forecast.capacity_by = std::max(forecast.capacity_by, pod->ends_by(now));
  }
}

void Forecaster::add_awaited(const Reservation& wait, Forecast& forecast) const {
  forecast.capacity_by = wait.from;
  for (const Pod* pod : state_.accounting().all_pods()) {
    const auto has_backfilled = [&](const Allocation& reserved) {
      return reserved.node == pod->allocation->node &&
             !(reserved.gpus & pod->allocation->gpus).empty();
    };
    if (wait.awaited.contains(pod->arrival) ||
        std::ranges::any_of(wait.allocations, has_backfilled)) {
      forecast.blockers.push_back(pod);
    }
  }
}

}  // namespace weft
