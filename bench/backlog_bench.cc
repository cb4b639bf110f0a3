// How long a fresh pod takes to be bound behind another team's backlog, through the real
// kube-scheduler. Of 1,000 nodes, 300 are full, and a pod on one of those ends each second.
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr int kAllNodes = 1000;
constexpr int kFullNodes = 300;
constexpr std::size_t kFreshPods = 21;

enum class Backlog : std::uint8_t { none, gated, ungated };

void fill(sim::ControlPlane& plane) {
  sim::LiveCluster(plane.client())
      .create(sim::Manifest::settings(
          "queues", "queues: [{name: default}, {name: greedy, limit: {gpu: 0}}, {name: other}]"));
  create_many(plane, kAllNodes, node_in_a_rack);
  create_many(plane, kFullNodes, [](int i) {
    return sim::Manifest::pod(fmt::format("running-{}", i), 8)
        .merge(fmt::format(R"({{"spec": {{"nodeName": "node-{}"}}}})", i * 10 / 3));
  });
}

void fresh_pod_behind(benchmark::State& state, Backlog backlog) {
  sim::ControlPlane plane;
  Bindings bindings(plane);
  fill(plane);
  plane.start_weft(weft_program(), plane.kubeconfig(), {"--log-level=warning"});
  plane.wait_for_weft();
  plane.start_scheduler({});
  create_many(plane, backlog == Backlog::none ? 0 : 1500, [&](int i) {
    sim::Manifest pod = sim::Manifest::pod(fmt::format("w{}", i), 1).key("queue", "greedy");
    pod.request("memory", fmt::format("{}Mi", 1000 + i));
    return backlog == Backlog::gated ? pod.gate() : pod;
  });
  sim::wait_until([&] { return cpu_percent_over(plane, "kube-apiserver", 2s) < 10; }, 1min);

  for ([[maybe_unused]] const auto each : state) {
    const double statuses = count_writes(plane)["statuses"];
    const std::jthread exits([&](const std::stop_token& stop) {
      for (int i = 0; sleep_for(1s, stop); ++i) {
        const auto path = kube::object_path("default", "pods", fmt::format("running-{}", i));
        std::ignore =
            plane.client().send({.method = "DELETE", .path = path + "?gracePeriodSeconds=0"});
      }
    });
    std::vector<double> seconds;
    for (std::size_t i = 1; i <= kFreshPods; ++i) {
      sleep_for(1300ms);
      const Time start = steady_now();
      sim::LiveCluster(plane.client())
          .create(sim::Manifest::pod(fmt::format("p{}", i), 1).key("queue", "other"));
      seconds.push_back(in_seconds(bindings.await(kFullNodes + i).value_or(steady_now()) - start));
    }
    state.SetIterationTime(percentile(seconds, 50));
    state.counters["median_ms"] = 1000 * percentile(seconds, 50);
    state.counters["p90_ms"] = 1000 * percentile(seconds, 90);
    state.counters["longest_ms"] = 1000 * percentile(seconds, 100);
    state.counters["status_writes"] = count_writes(plane)["statuses"] - statuses;
  }
}

BENCHMARK_CAPTURE(fresh_pod_behind, gated, Backlog::gated)->Apply(once);
BENCHMARK_CAPTURE(fresh_pod_behind, ungated, Backlog::ungated)->Apply(once);
BENCHMARK_CAPTURE(fresh_pod_behind, baseline_no_backlog, Backlog::none)->Apply(once);

}  // namespace
}  // namespace weft
