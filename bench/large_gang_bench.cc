// A large gang through the real kube-scheduler, beside as many lone pods.
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr int kMembers = 4096;

// From the first create to the last Binding. Each pod takes a whole node.
void bind_4096_pods(benchmark::State& state, bool as_a_gang) {
  sim::ControlPlane plane;
  create_many(plane, kMembers, node_in_a_rack);
  plane.start_weft(weft_program(), plane.kubeconfig(), {"--log-level=debug"});
  plane.wait_for_weft();
  plane.start_scheduler({});
  Bindings bindings(plane);
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const Duration cpu = plane.process("weft").cpu_time();
    create_many(plane, kMembers, [&](int i) {
      sim::Manifest pod = sim::Manifest::pod(fmt::format("p{}", i), 8);
      return as_a_gang ? pod.in_gang("g", kMembers) : pod;
    });
    if (!bindings.await(kMembers)) state.SkipWithError("not all pods were bound");
    state.SetIterationTime(stopwatch.seconds());
    state.counters["weft_cpu_s"] = in_seconds(plane.process("weft").cpu_time() - cpu);
  }
  const int at_gate = plane.calls_to_bind_before_the_first_binding();
  state.counters["in_bind_at_first_binding"] = at_gate;
  if (as_a_gang && at_gate < kMembers) {
    state.SkipWithError("a member was bound before all were at the gate");
  }
}

BENCHMARK_CAPTURE(bind_4096_pods, one_gang, true)->Apply(once);
BENCHMARK_CAPTURE(bind_4096_pods, baseline_lone_pods, false)->Apply(once);

}  // namespace
}  // namespace weft
