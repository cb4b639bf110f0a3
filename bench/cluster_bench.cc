// A large gang through the real kube-scheduler, beside as many lone pods. It needs the control
// plane on PATH, and weft in the folder above its own.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <atomic>
#include <filesystem>
#include <set>

#include "base/clock.h"
#include "kube/watcher.h"
#include "sim/control_plane.h"
#include "sim/live_stage.h"

namespace weft {
namespace {

constexpr int kPods = 1024;

// From the start of weft, with all pods waiting, to the last Binding.
void bind_1024_pods(benchmark::State& state, bool as_a_gang) {
  sim::ControlPlane plane;
  sim::LiveStage stage(plane.client());
  for (int i = 0; i < kPods; ++i) {
    stage.create(sim::Manifest::node(fmt::format("n{}", i), 8)
                     .label("network.topology.nvidia.com/leaf", std::to_string(i / 32)));
    sim::Manifest pod = sim::Manifest::pod(fmt::format("p{}", i), 8);
    stage.create(as_a_gang ? pod.in_gang("g", kPods) : pod);
  }
  std::set<std::string> seen;
  std::atomic<int> bound = 0;
  const auto count = [&](Json pod) {
    if (pod["spec"]["nodeName"] && seen.insert(pod["metadata"]["uid"].string()).second) ++bound;
  };
  const kube::Watcher watcher(plane.client(), "/api/v1/pods", {count, [](auto&) {}, [] {}});
  const std::string weft =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../weft";
  for ([[maybe_unused]] const auto each : state) {
    plane.start_weft(weft, plane.kubeconfig(), {"--log-level=debug"});
    plane.wait_for_weft();
    plane.start_scheduler({});
    if (!sim::wait_until([&] { return bound == kPods; }, 5min)) {
      state.SkipWithError("not all pods were bound");
    }
  }
  const int at_gate = plane.calls_to_bind_before_the_first_binding();
  state.counters["in_bind_at_first_binding"] = at_gate;
  if (as_a_gang && at_gate < kPods) {
    state.SkipWithError("a member was bound before all were at the gate");
  }
}

BENCHMARK_CAPTURE(bind_1024_pods, one_gang, true)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(bind_1024_pods, baseline_lone_pods, false)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace weft
