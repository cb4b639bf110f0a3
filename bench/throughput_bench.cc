// Pods a second on 5,000 nodes, from the first create to the last Binding, beside a kube-scheduler
// with no extender.
#include <fmt/core.h>

#include "bench/figures.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr int kNodes = 5000;
constexpr int kPods = 1500;

enum class Path : std::uint8_t { weft, bare_sampling, bare_every_node };

// Until a first pod is bound, so that every cache is warm.
void set_up(sim::ControlPlane& plane, Bindings& bindings, Path path) {
  create_many(plane, kNodes, [](int i) { return sim::Manifest::node(fmt::format("n{}", i), 8); });
  if (path == Path::weft) {
    plane.start_weft(weft_program(), plane.kubeconfig());
    plane.wait_for_weft();
    plane.start_scheduler({});
  } else {
    plane.start_bare_scheduler(path == Path::bare_every_node ? 100 : 0);
  }
  sim::LiveCluster(plane.client()).create(sim::Manifest::pod("first", 1));
  bindings.await(1);
}

void throughput(benchmark::State& state, Path path) {
  sim::ControlPlane plane;
  Bindings bindings(plane);
  set_up(plane, bindings, path);
  for ([[maybe_unused]] const auto each : state) {
    std::map<std::string, double> writes = count_writes(plane);
    std::map<std::string, Duration> cpu = plane.cpu_times();
    const Time start = steady_now();
    create_many(plane, kPods, [](int i) { return sim::Manifest::pod(fmt::format("p{}", i), 1); });
    const std::optional<Time> end = bindings.await(1 + kPods);
    if (!end) {
      state.SkipWithError("not all pods were bound");
      return;
    }
    state.SetIterationTime(in_seconds(*end - start));
    state.counters["pods_per_s"] = kPods / in_seconds(*end - start);
    for (const auto& [name, time] : plane.cpu_times()) {
      state.counters["cpu_s_" + name] = in_seconds(time - cpu[name]);
    }
    for (const auto& [kind, count] : count_writes(plane)) {
      state.counters[kind] = count - writes[kind];
    }
  }
}

BENCHMARK_CAPTURE(throughput, weft, Path::weft)->Apply(once);
BENCHMARK_CAPTURE(throughput, baseline_default_sampling, Path::bare_sampling)->Apply(once);
BENCHMARK_CAPTURE(throughput, baseline_every_node, Path::bare_every_node)->Apply(once);

}  // namespace
}  // namespace weft
