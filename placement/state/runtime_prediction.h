// Predicts how long a pod will run. A prediction decides only an order or an estimate. It never
// ends a pod, and never lets one backfill.
#pragma once

#include "placement/state/state.h"

namespace weft {

struct RuntimePrediction {
  Duration runtime{};
  bool is_rough = false;  // It rests on other owners' workloads, or on nothing.
};

// The first of these that exists: the pod's expected-runtime, the mean of its owner's workloads of
// its size, its own runtime limit, and the mean of other workloads. It is never above the limit.
RuntimePrediction predict_runtime(const State& state, const Pod& pod, QueueId queue);

// When a pod that has an allocation is predicted to give it up. It is kNever for a service.
Time predict_end(const State& state, const Pod& pod, Time now);

// Call this when a pod has succeeded or failed, before the state shows that.
void note_finished_run(State& state, const Pod& pod, Time now);

}  // namespace weft
