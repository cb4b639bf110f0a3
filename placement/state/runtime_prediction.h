// Predicts how long a pod will run. A prediction decides only an order or an estimate. It never
// ends a pod, and never lets one backfill.
#pragma once

#include "placement/state/state.h"

namespace weft {

struct RuntimePrediction {
  enum class Source : std::uint8_t { expected_runtime, owner, limit, other_owners, nothing };

  Duration runtime{};
  Source source = Source::nothing;

  bool is_rough() const { return source == Source::other_owners || source == Source::nothing; }
};

// The first of these that exists: the pod's expected-runtime, the mean of its owner's workloads of
// its size, its own runtime limit, and the mean of other workloads. It is never above the limit.
RuntimePrediction predict_runtime(const State& state, const Pod& pod, QueueId queue);

// This is false for a service that has no expected-runtime, and for another scheduler's pod.
bool is_expected_to_end(const Pod& pod);

// When a pod that has an allocation is predicted to give it up, or kNever.
Time predict_end(const State& state, const Pod& pod, Time now);

// Call this when a pod has succeeded or failed, before the state shows that.
void note_finished_run(State& state, const Pod& pod, Time now);

}  // namespace weft
