// `weft serve` beside a real API server and kube-scheduler, on the unkind cluster. The waiting pods
// have weft's scheduling gate, and the benchmark calls filter about them itself: kube-scheduler
// would not, while no node has free capacity.
#include "base/text.h"
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

void fill(sim::ControlPlane& plane, const LargeCluster& large) {
  sim::LiveCluster cluster(plane.client());
  cluster.create(large.settings());
  for (const int priority : LargeCluster::kPriorities) {
    cluster.create(sim::Manifest(fmt::format(
        R"({{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
             "metadata": {{"name": "p{0}"}}, "value": {0}}})",
        priority)));
  }
  create_many(plane, large.queues, LargeCluster::budget);
  create_many(plane, large.nodes, node_in_a_rack);
  // No kubelet runs, so a victim must go at once.
  create_many(plane, large.running, [&, now = wall_now()](int i) {
    return large.running_pod(i, now).merge(R"({"spec": {"terminationGracePeriodSeconds": 0}})");
  });
  create_many(plane, large.waiting, [&](int i) { return large.waiting_pod(i).gate(); });
}

// As kube-scheduler would ask about pods that it has been refused, with a sample of 100 nodes.
std::vector<std::string> list_filter_calls(sim::ControlPlane& plane, const LargeCluster& large) {
  std::vector<std::string> names;
  names.reserve(100);
  for (int i = 0; i < std::min(large.nodes, 100); ++i) {
    names.push_back(fmt::format("\"node-{}\"", i));
  }
  std::vector<std::string> calls;
  for (int pod = 32; pod < large.waiting; pod += 40) {  // These are in gangs, and stay waiting.
    const auto path = kube::object_path("default", "pods", fmt::format("waiting-{}", pod));
    calls.push_back(fmt::format(R"({{"Pod": {}, "NodeNames": [{}]}})",
                                plane.client().send(kube::Call::get(path)).body, join(names, ",")));
  }
  return calls;
}

// Calls filter and /healthz 50 times a second each, until it is destroyed.
class Prober {
 public:
  Prober(sim::ControlPlane& plane, std::vector<std::string> calls)
      : plane_(plane),
        calls_(std::move(calls)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void report(benchmark::State& state) {
    thread_ = {};
    for (const auto& [name, series] :
         {std::pair("filter", R"(weft_extender_call_duration_seconds_bucket{verb="filter")"),
          std::pair("healthz", "weft_probe_duration_seconds_bucket")}) {
      const std::map<double, double> buckets = read_buckets(series);
      const double all = buckets.rbegin()->second;
      state.counters[fmt::format("{}_percent_under_1ms", name)] = 100 * buckets.at(0.001) / all;
      state.counters[fmt::format("{}_over_100ms", name)] = all - buckets.at(0.1);
    }
    state.counters["healthz_longest_at_caller_ms"] = 1000 * longest_probe_;
  }

 private:
  void run(const std::stop_token& stop) {
    kube::Client extender({.server = {plane_.weft_url()}});
    kube::Client probes({.server = {plane_.weft_metrics_url()}});
    for (std::size_t i = 0; sleep_for(20ms, stop); ++i) {
      std::ignore = extender.send(kube::Call::post("/filter", calls_[i % calls_.size()]));
      const Stopwatch stopwatch;
      std::ignore = probes.send(kube::Call::get("/healthz"));
      longest_probe_ = std::max(longest_probe_, stopwatch.seconds());
    }
  }

  // By their upper bounds, in seconds.
  std::map<double, double> read_buckets(std::string_view series) const {
    kube::Client probes({.server = {plane_.weft_metrics_url()}});
    const std::string text = probes.send(kube::Call::get("/metrics")).body;
    std::map<double, double> buckets;
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with(series)) continue;
      buckets[std::stod(std::string(line.substr(line.find("le=\"") + 4)))] =
          std::stod(std::string(line.substr(line.rfind(' '))));
    }
    return buckets;
  }

  sim::ControlPlane& plane_;
  const std::vector<std::string> calls_;
  double longest_probe_ = 0;
  std::jthread thread_;
};

// The time reported is from its start to its first Binding. The baseline is a tenth of the
// size.
void service(benchmark::State& state) {
  const LargeCluster large{static_cast<int>(state.range(0))};
  sim::ControlPlane plane;
  fill(plane, large);
  const std::vector<std::string> calls = list_filter_calls(plane, large);
  plane.start_scheduler({});
  Bindings bindings(plane);
  const auto running = static_cast<std::size_t>(large.running);
  bindings.await(running);
  sim::wait_until([&] { return cpu_percent_over(plane, "kube-scheduler", 2s) < 5; }, 2min);
  sim::LiveCluster(plane.client()).create(sim::Manifest::pod("fresh", 0).gate());

  for ([[maybe_unused]] const auto each : state) {
    const Time start = steady_now();
    plane.start_weft(weft_program(), plane.kubeconfig(), {"--log-level=warning"});
    Prober prober(plane, calls);
    plane.wait_for_weft();
    state.counters["ready_s"] = in_seconds(steady_now() - start);
    state.SetIterationTime(in_seconds(bindings.await(running + 1).value_or(kNever) - start));
    sleep_for(large.percent * 600ms);
    prober.report(state);

    // The preemptions must be over, and each pod that waits must have had an Event.
    sim::wait_until([&] { return cpu_percent_over(plane, "weft", 10s) < 1; }, 6min);
    state.counters["busy_cpu_s"] = in_seconds(plane.process("weft").cpu_time());
    state.counters["idle_cpu_percent"] = cpu_percent_over(plane, "weft", 30s);
    state.counters["peak_MiB"] =
        static_cast<double>(plane.process("weft").peak_resident_bytes()) / (1 << 20);
  }
}

BENCHMARK(service)->ArgName("percent_of_size")->Arg(100)->Arg(10)->Apply(once);

}  // namespace
}  // namespace weft
