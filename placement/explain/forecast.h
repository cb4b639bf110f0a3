// What a waiting gang can expect, for `weft explain` and `weft plan`. Asking changes no decision.
#pragma once

#include <vector>

#include "placement/explain/explainer.h"
#include "placement/explain/start_estimates.h"
#include "placement/state/moves.h"
#include "placement/state/runtime_prediction.h"

namespace weft {

struct Forecast {
  Refusal why;
  // The position counts from 1. It is 0 for a gang that no amount of waiting would start.
  int queue_position = 0;
  int queue_length = 0;

  std::optional<RuntimePrediction> prediction;  // It is absent for a service.

  // The pods that must leave first, and when the last of them must be gone.
  std::vector<const Pod*> blockers;
  Time capacity_by = kNever;
  std::string why_not_moved;    // If some of those pods are marked as movable.
  Time admitted_from = kNever;  // For a queue that is past its budget, when its period ends.
  bool is_reserved = false;     // That capacity is reserved for the gang.
  // What waiting for pods to end would not cure.
  enum class Obstacle : std::uint8_t { none, reservations, quota, nodes } obstacle = Obstacle::none;
};

class Forecaster {
 public:
  Forecaster(const State& state, Reservations& reservations, Admission& admission,
             VictimIndex& victims, const SchedulingQueue& queue, const Moves& moves,
             Explainer& explainer)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        victims_(victims),
        queue_(queue),
        moves_(moves),
        explainer_(explainer) {}

  Forecast forecast(Gang& gang, Time now);
  // The gangs that waiting can help, and `also` if that is not null, in the order of their turns.
  std::vector<const Gang*> list_line(const Gang* also) const;
  // For the gangs of that line, or only as far as `last` if that is not null.
  StartEstimates estimate_starts(const Gang* last, Time now) const;

 private:
  HeadSet list_respected(const Gang& gang, const GangStatus& status, Time now) const;
  void add_earliest_start(Gang& gang, const GangAsk& ask, Duration stay, Forecast& forecast,
                          Time now);
  void add_position(const Gang& gang, Forecast& forecast) const;
  void add_victims(const Reservation& preemption, Forecast& forecast, Time now) const;
  void add_awaited(const Reservation& wait, Forecast& forecast) const;

  const State& state_;
  Reservations& reservations_;
  Admission& admission_;
  VictimIndex& victims_;
  const SchedulingQueue& queue_;
  const Moves& moves_;
  Explainer& explainer_;
};

}  // namespace weft
