#include "placement/state/runtime_prediction.h"

#include <algorithm>

namespace weft {
namespace {

constexpr Duration kRuntimeWithoutHistory = 1h;
constexpr Duration kLeastTimeLeft = 1min;

WorkloadType type_of(const Pod& pod) {
  return {pod.spec.ref.ns, pod.membership().outer_owner(), pod.gpus_asked(),
          pod.membership().minimum};
}

}  // namespace

RuntimePrediction predict_runtime(const State& state, const Pod& pod, QueueId queue) {
  using Source = RuntimePrediction::Source;
  const QueueSpec& spec = state.accounting().tree()[queue].spec;
  const Duration limit = pod.runtime_in(spec).value_or(Duration::max());
  const auto within_limit = [&](Duration runtime, Source source) -> RuntimePrediction {
    if (runtime > limit) return {limit, Source::limit};
    return {runtime, source};
  };
  if (const auto& expected = pod.membership().hints->expected_runtime) {
    return within_limit(*expected, Source::expected_runtime);
  }
  const WorkloadType type = type_of(pod);
  if (const auto mean = state.runtimes().mean_of_owner(type)) {
    return within_limit(*mean, Source::owner);
  }
  // The queue's maxRuntime says nothing about this pod.
  if (limit < spec.max_runtime.value_or(Duration::max())) return {limit, Source::limit};
  const std::optional<Duration> mean = state.runtimes().mean_of_size(type);
  return mean ? within_limit(*mean, Source::other_owners)
              : within_limit(kRuntimeWithoutHistory, Source::nothing);
}

bool is_expected_to_end(const Pod& pod) {
  return pod.spec.ours &&
         (!pod.membership().is_service || pod.membership().hints->expected_runtime);
}

// Runtimes have a long tail. So a pod that has outlasted its prediction, or whose prediction is
// rough, is taken to run for at least as long again as it has run.
Time predict_end(const State& state, const Pod& pod, Time now) {
  const Time latest = pod.ends_by(now);
  if (!is_expected_to_end(pod) || pod.spec.terminating || pod.is_victim()) return latest;

  const RuntimePrediction prediction = predict_runtime(state, pod, pod.entry.charge.scope.queue);
  const Duration run =
      pod.phase == Phase::bound ? std::max(now - pod.spec.terms.bound_at, Duration()) : Duration();
  Duration left = prediction.runtime - run;
  if (prediction.is_rough() || left <= 0s) left = std::max({left, run, kLeastTimeLeft});
  return std::min(now + left, latest);
}

// A gang's run ends with that of its last member that has GPUs.
void note_finished_run(State& state, const Pod& pod, Time now) {
  if (!pod.spec.ours || !pod.runs() || pod.membership().is_service) return;
  const auto goes_on = [&](const Pod* other) {
    return other != &pod && other->runs() && other->entry.has_gpus;
  };
  if (pod.gang != nullptr &&
      (!pod.entry.has_gpus || std::ranges::any_of(pod.gang->members, goes_on))) {
    return;
  }
  state.runtimes().add(type_of(pod), std::max(now - pod.spec.terms.bound_at, Duration()));
}

}  // namespace weft
