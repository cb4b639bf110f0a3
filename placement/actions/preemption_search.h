// Finds the victims for a gang's preemption, unless a search that failed lately answers for the
// gang. It evicts nothing itself.
#pragma once

#include "placement/actions/action.h"
#include "placement/actions/reclaim_forecast.h"

namespace weft {

class PreemptionSearch {
 public:
  PreemptionSearch(State& state, Reservations& reservations, Admission& admission,
                   SchedulingQueue& queue, VictimSelector& selector)
      : state_(state),
        reservations_(reservations),
        queue_(queue),
        selector_(selector),
        forecast_(state, reservations, admission, queue, selector) {}

  // The kind of search that those grounds lead to.
  static Search kind_for(std::span<const QuotaScope> scopes);

  // If there are no victims, this sets the gang's `preemption_blocker` and `retry_at`.
  std::optional<VictimSelection> run(Gang& gang, const Attempt::Unmet& unmet,
                                     std::span<const QuotaScope> scopes, Time now);

 private:
  bool add_windows_met_later(Gang& gang, const GangStatus& status, const VictimSelection& selection,
                             Time now) const;
  FailedSearch describe_failure(const Gang& gang, const Attempt::Unmet& unmet,
                                std::span<const QuotaScope> scopes,
                                const VictimSelector::Result& result, Time now);

  State& state_;
  const Reservations& reservations_;
  SchedulingQueue& queue_;
  VictimSelector& selector_;
  ReclaimForecast forecast_;
};

}  // namespace weft
