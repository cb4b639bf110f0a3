// Pods a second on 5,000 nodes, from the first create to the last Binding, beside a kube-scheduler
// with no extender.
#include <fmt/core.h>

#include "base/text.h"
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

// As the API server counts them, by what was written.
std::map<std::string, double> count_writes(sim::ControlPlane& plane) {
  const std::map<std::string, std::string> kinds = {
      {"bindings", R"(subresource="binding",verb="POST")"},
      {"statuses", R"(subresource="status",verb="PATCH")"},
      {"touches", R"(resource="pods",scope="resource",subresource="",verb="PATCH")"},
      {"events", R"(resource="events",scope="resource",subresource="",verb="POST")"}};
  const std::string text = plane.client().send(kube::Call::get("/metrics")).body;
  std::map<std::string, double> writes;
  for (const std::string_view line : split(text, '\n')) {
    for (const auto& [kind, labels] : kinds) {
      if (!line.starts_with("apiserver_request_total{") ||
          line.find(labels) == std::string_view::npos) {
        continue;
      }
      writes[kind] += std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  return writes;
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

// They wait for more GPUs with NVLink than there are, which only weft knows: so kube-scheduler has
// to ask about each.
void fresh_pod_behind(benchmark::State& state) {
  sim::ControlPlane plane;
  Bindings bindings(plane);
  set_up(plane, bindings, Path::weft);
  create_many(plane, static_cast<int>(state.range(0)), [](int i) {
    return sim::Manifest::pod(fmt::format("w{}", i), 2).key("require-locality", "nvlink");
  });
  for ([[maybe_unused]] const auto each : state) {
    std::vector<double> seconds;
    for (std::size_t i = 0; i < 9; ++i) {
      sleep_for(2s);
      const Time start = steady_now();
      sim::LiveCluster(plane.client()).create(sim::Manifest::pod(fmt::format("p{}", i), 1));
      seconds.push_back(in_seconds(bindings.await(2 + i).value_or(steady_now()) - start));
    }
    state.SetIterationTime(percentile(seconds, 50));
    state.counters["longest_s"] = percentile(seconds, 100);
  }
}

BENCHMARK_CAPTURE(throughput, weft, Path::weft)->Apply(once);
BENCHMARK_CAPTURE(throughput, baseline_default_sampling, Path::bare_sampling)->Apply(once);
BENCHMARK_CAPTURE(throughput, baseline_every_node, Path::bare_every_node)->Apply(once);
BENCHMARK(fresh_pod_behind)->ArgName("waiting")->Arg(2000)->Arg(0)->Apply(once);

}  // namespace
}  // namespace weft
