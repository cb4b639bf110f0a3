// A large gang through the real kube-scheduler, beside as many lone pods.
#include <fmt/core.h>

#include "bench/figures.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr int kPods = 1024;

// From the start of weft, with all pods waiting, to the last Binding.
void bind_1024_pods(benchmark::State& state, bool as_a_gang) {
  sim::ControlPlane plane;
  sim::LiveCluster stage(plane.client());
  for (int i = 0; i < kPods; ++i) {
    stage.create(sim::Manifest::node(fmt::format("n{}", i), 8)
                     .label("network.topology.nvidia.com/leaf", std::to_string(i / 32)));
    sim::Manifest pod = sim::Manifest::pod(fmt::format("p{}", i), 8);
    stage.create(as_a_gang ? pod.in_gang("g", kPods) : pod);
  }
  Bindings bindings(plane);
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    plane.start_weft(weft_program(), plane.kubeconfig(), {"--log-level=debug"});
    plane.wait_for_weft();
    plane.start_scheduler({});
    if (!bindings.await(kPods)) state.SkipWithError("not all pods were bound");
    state.SetIterationTime(stopwatch.seconds());
  }
  const int at_gate = plane.calls_to_bind_before_the_first_binding();
  state.counters["in_bind_at_first_binding"] = at_gate;
  if (as_a_gang && at_gate < kPods) {
    state.SkipWithError("a member was bound before all were at the gate");
  }
}

BENCHMARK_CAPTURE(bind_1024_pods, one_gang, true)->Apply(once);
BENCHMARK_CAPTURE(bind_1024_pods, baseline_lone_pods, false)->Apply(once);

}  // namespace
}  // namespace weft
