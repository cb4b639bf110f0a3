// `weft serve` beside a real API server that holds a large, full cluster. The benchmark calls
// filter itself: kube-scheduler would not, while no node has free capacity.
#include "base/text.h"
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

// By their upper bounds, in seconds.
std::map<double, double> read_buckets(const sim::ControlPlane& plane, const std::string& lead) {
  const std::string text =
      kube::Client({.server = {plane.weft_metrics_url()}}).send(kube::Call::get("/metrics")).body;
  std::map<double, double> buckets;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(lead)) continue;
    buckets[std::stod(std::string(line.substr(line.find("le=\"") + 4)))] =
        std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return buckets;
}

// As kube-scheduler would ask: about a pod that waits, with a sample of 100 nodes.
std::string filter_call(sim::ControlPlane& plane, int pod) {
  std::vector<std::string> names;
  names.reserve(100);
  for (int i = 0; i < 100; ++i) names.push_back(fmt::format("\"node-{}\"", i));
  const auto path = kube::object_path("default", "pods", fmt::format("waiting-{}", pod));
  return fmt::format(R"({{"Pod": {}, "NodeNames": [{}]}})",
                     plane.client().send(kube::Call::get(path)).body, join(names, ","));
}

// For 20 s, in which one pod ends each second. Each waiting pod is asked about once at most.
double percent_of_filters_under_1ms(sim::ControlPlane& plane, int waiting) {
  std::vector<std::string> calls;
  calls.reserve(2000);
  for (int i = 0; i < 2000; ++i) calls.push_back(filter_call(plane, i % waiting));
  const std::jthread exits([&](const std::stop_token& stop) {
    for (int i = 0; sleep_for(1s, stop); ++i) {
      const auto path = kube::object_path("default", "pods", fmt::format("running-{}", i));
      std::ignore =
          plane.client().send({.method = "DELETE", .path = path + "?gracePeriodSeconds=0"});
    }
  });
  kube::Client extender({.server = {plane.weft_url()}});
  for (const std::string& call : calls) {
    std::ignore = extender.send(kube::Call::post("/filter", call));
    sleep_for(10ms);
  }
  const auto buckets =
      read_buckets(plane, R"(weft_extender_call_duration_seconds_bucket{verb="filter")");
  return 100 * buckets.at(0.001) / buckets.rbegin()->second;
}

double cpu_percent_over(sim::ControlPlane& plane, Duration span) {
  const Duration before = plane.process("weft").cpu_time();
  sleep_for(span);
  return 100 * in_seconds(plane.process("weft").cpu_time() - before) / in_seconds(span);
}

// The time reported is from its start until it is ready. The baseline is a hundredth of the size.
void service(benchmark::State& state) {
  const auto part = [&](int count) { return count * static_cast<int>(state.range(0)) / 100; };
  const int nodes = part(large_cluster::kNodes);
  sim::ControlPlane plane;
  sim::LiveCluster(plane.client()).create(large_cluster::settings());
  create_many(plane, nodes, large_cluster::node);
  create_many(plane, 10 * nodes, [&, now = wall_now()](int i) {
    return large_cluster::running_pod(i / nodes * large_cluster::kNodes + i % nodes, now);
  });
  create_many(plane, part(10'000), large_cluster::waiting_pod);
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    plane.start_weft(weft_program(), plane.kubeconfig(), {"--log-level=warning"});
    plane.wait_for_weft();
    state.SetIterationTime(stopwatch.seconds());
    // Each pod that waits gets an Event first.
    sim::wait_until([&] { return cpu_percent_over(plane, 5s) < 2; }, 3min);
    state.counters["idle_cpu_percent"] = cpu_percent_over(plane, 30s);
    state.counters["percent_of_filters_under_1ms"] =
        percent_of_filters_under_1ms(plane, part(10'000));
    state.counters["peak_MiB"] =
        static_cast<double>(plane.process("weft").peak_resident_bytes()) / (1 << 20);
  }
}

BENCHMARK(service)->ArgName("percent_of_size")->Arg(100)->Arg(1)->Apply(once);

}  // namespace
}  // namespace weft
