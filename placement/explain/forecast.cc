#include "placement/explain/forecast.h"

#include <algorithm>

#include "placement/actions/earliest_start.h"
#include "placement/actions/queue_heads.h"
#include "placement/actions/start_around_windows.h"
#include "placement/explain/unmoved_pods.h"
#include "placement/queue/fair_order.h"

namespace weft {
namespace {

bool is_helped_by_waiting(const Gang& gang) {
  const auto member = std::ranges::find_if(gang.members, &Pod::waits);
  return member != gang.members.end() && is_cured_by_waiting((*member)->reason());
}

}  // namespace

Forecast Forecaster::forecast(Gang& gang, Time now) {
  const GangStatus status(gang, reservations_);
  Forecast forecast{.why = explainer_.explain(gang, status, list_respected(gang, status, now))};
  const std::optional<GangAsk> ask =
      status.find_obstacle(admission_.planner()) ? std::nullopt : status.ask_for_next();
  if (forecast.why.reason == Reason::over_budget) {
    forecast.admitted_from = state_.accounting().accounts().find_stop(gang.queue).value().until;
  }
  if (!ask || !is_cured_by_waiting(forecast.why.reason)) return forecast;

  add_position(gang, forecast);
  if (const Pod& member = gang.largest_member(); is_expected_to_end(member)) {
    forecast.prediction = predict_runtime(state_, member, gang.queue);
  }
  if (const Reservation* preemption = reservations_.find(gang, Reservation::Kind::preemption)) {
    add_victims(*preemption, forecast, now);
  } else if (const Reservation* head = reservations_.find(gang, Reservation::Kind::queue_head)) {
    add_awaited(*head, forecast);
    forecast.is_reserved = head->keeps_gpus_idle() && head->is_first;
  } else {
    add_earliest_start(gang, *ask, status.longest_stay(state_), forecast, now);
  }
  if (forecast.why.reason != Reason::over_quota && gang.members.front()->spec.may_preempt) {
    forecast.why_not_moved = explain_unmoved_pods(state_, moves_, forecast.blockers, now);
  }
  return forecast;
}

HeadSet Forecaster::list_respected(const Gang& gang, const GangStatus& status, Time now) const {
  const Reservation* own = reservations_.find(gang, Reservation::Kind::queue_head);
  Cycle cycle{.now = now};
  FairOrder order(state_.accounting().accounts(), queue_.waiting());
  for (const Gang* each = order.next(); each != nullptr && each != &gang; each = order.next()) {
    if (reservations_.is_queue_head(*each)) cycle.heads.push_back(each);
  }
  const HeadsAhead heads = list_heads_ahead(gang, own != nullptr && own->has_precedence, cycle,
                                            state_, reservations_, Heads::related);
  return list_delayed(heads.binding, status.longest_stay(state_), now);
}

// This says when there will be capacity, whichever gang then takes it.
void Forecaster::add_earliest_start(Gang& gang, const GangAsk& ask, Duration stay,
                                    Forecast& forecast, Time now) {
  const StartQuestion question{.gang = gang, .ask = ask, .waits_for_any_pod = true};
  const auto open_all = [&](const NodeFilter&) {
    return reservations_.view_without_reservations();
  };
  if (const auto wait =
          StartSearch{state_, admission_, victims_, reservations_}.find(question, {}, stay, now)) {
    add_awaited(*wait, forecast);
  } else if (find_earliest_start(state_, admission_, victims_, question, {open_all}, now)) {
    forecast.obstacle = Forecast::Obstacle::reservations;
  } else {
    const bool is_over_quota = forecast.why.reason == Reason::over_quota;
    forecast.obstacle = is_over_quota ? Forecast::Obstacle::quota : Forecast::Obstacle::nodes;
  }
}

// The queue heads come first, since the other gangs that sort before them cannot use their
// position.
std::vector<const Gang*> Forecaster::list_line(const Gang* also) const {
  std::vector<const Gang*> line;
  FairOrder order(state_.accounting().accounts(), queue_.waiting());
  while (const Gang* each = order.next()) {
    if (each == also || is_helped_by_waiting(*each)) line.push_back(each);
  }
  std::ranges::stable_partition(
      line, [this](const Gang* each) { return reservations_.is_queue_head(*each); });
  if (also != nullptr && std::ranges::count(line, also) == 0) line.push_back(also);
  return line;
}

StartEstimates Forecaster::estimate_starts(const Gang* last, Time now) const {
  std::vector<const Gang*> line = list_line(last);
  if (last != nullptr) {
    const auto is_new = [](const Gang* gang) { return gang->sort_key.is_new; };
    const auto behind = std::ranges::find(line, last) + 1;
    line.erase(std::remove_if(behind, line.end(), is_new), line.end());
  }
  return weft::estimate_starts(state_, reservations_, admission_.planner(), line, now);
}

void Forecaster::add_position(const Gang& gang, Forecast& forecast) const {
  const std::vector<const Gang*> line = list_line(&gang);
  forecast.queue_length = static_cast<int>(line.size());
  forecast.queue_position = static_cast<int>(std::ranges::find(line, &gang) - line.begin()) + 1;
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
