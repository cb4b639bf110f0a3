// How the scheduler's CPU grows with the size of an unkind case. Each case runs at a tenth of its
// size, which is the baseline, and at its full size. Linear growth gives a ratio of 10.
#include <functional>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/model_cluster.h"

namespace weft {
namespace {

struct Case {
  int nodes = 0;
  int full_nodes = 0;  // These run 8 pods of one GPU.
  int pods = 0;
  std::function<sim::Manifest(int i, int pods)> make_pod;
  bool protects_running_pods = false;
  bool all_start = true;  // Otherwise none does.
};

sim::Manifest urgent_pod(int i, int gpus) {
  sim::Manifest pod = sim::Manifest::pod(fmt::format("p{}", i), gpus);
  return set_priority(pod, 1000);
}

void fill(ModelCluster& cluster, const Case& size) {
  cluster.configure(sim::Manifest::settings(
      "queues", size.protects_running_pods ? "queues: [{name: default, minRuntime: 1d}]" : "{}"));
  for (int i = 0; i < size.nodes; ++i) cluster.add(node_in_a_rack(i));
  for (int i = 0; i < 8 * size.full_nodes; ++i) {
    cluster.add(cluster.decode(running_pod(i, size.full_nodes, cluster.now())));
  }
  cluster.start();
  cluster.pass(1s);
}

// From the pods' arrival until two minutes later. It is nothing if the outcome is wrong.
std::optional<double> measure(const Case& size) {
  ModelCluster cluster;
  fill(cluster, size);
  std::vector<PodSpec> pods;
  pods.reserve(static_cast<std::size_t>(size.pods));
  for (int i = 0; i < size.pods; ++i) pods.push_back(cluster.decode(size.make_pod(i, size.pods)));
  const Stopwatch stopwatch;
  for (PodSpec& pod : pods) cluster.add(std::move(pod));
  cluster.pass(2min);
  const double seconds = stopwatch.seconds();
  return cluster.count_bound() == (size.all_start ? size.pods : 0) ? std::optional(seconds)
                                                                   : std::nullopt;
}

// Each figure is the least of three runs.
void cost(benchmark::State& state, const Case& full) {
  Case tenth = full;
  for (int* count : {&tenth.nodes, &tenth.full_nodes, &tenth.pods}) *count /= 10;
  for ([[maybe_unused]] const auto each : state) {
    double small = HUGE_VAL;
    double large = HUGE_VAL;
    for (int run = 0; run < 3; ++run) {
      small = std::min(small, measure(tenth).value_or(-1));
      large = std::min(large, measure(full).value_or(-1));
    }
    if (small < 0 || large < 0) state.SkipWithError("the wrong number of pods started");
    state.SetIterationTime(large);
    state.counters["small_ms"] = 1000 * small;
    state.counters["large_ms"] = 1000 * large;
    state.counters["ratio"] = large / small;
  }
}

// Each is smaller than the last, so no failure answers for the next.
sim::Manifest of_its_own_size(int i, int /*pods*/) {
  return urgent_pod(i, 1).request("memory", fmt::format("{}Mi", 60'000 - i));
}

sim::Manifest in_a_rack_gang(int i, int /*pods*/) {
  return urgent_pod(i, 8)
      .request("memory", fmt::format("{}Mi", 60'000 - i / 4))
      .in_gang(fmt::format("g{}", i / 4), 4)
      .key("require-topology", kRackLabel);
}

sim::Manifest lone_preemptor(int i, int /*pods*/) { return urgent_pod(i, 1); }
sim::Manifest in_one_gang(int i, int pods) { return urgent_pod(i, 8).in_gang("g", pods); }

sim::Manifest replica(int i, int /*pods*/) {
  return urgent_pod(i, 1).key("class", "inference").label("app", "chat");
}

sim::Manifest preferring_its_own_host(int i, int pods) {
  return urgent_pod(i, 1).in_gang("g", pods).label("app", "g").merge(R"({"spec": {"affinity": {
      "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100,
      "podAffinityTerm": {"topologyKey": "kubernetes.io/hostname",
                          "labelSelector": {"matchLabels": {"app": "g"}}}}]}}}})");
}

BENCHMARK_CAPTURE(cost, distinct_pods_without_victims,
                  Case{3000, 3000, 6000, of_its_own_size, true, false})
    ->Apply(once);
BENCHMARK_CAPTURE(cost, rack_gangs_without_victims,
                  Case{3000, 3000, 2400, in_a_rack_gang, true, false})
    ->Apply(once);
BENCHMARK_CAPTURE(cost, lone_preemptors, Case{250, 250, 500, lone_preemptor})->Apply(once);
BENCHMARK_CAPTURE(cost, gang_that_evicts, Case{1000, 1000, 500, in_one_gang})->Apply(once);
BENCHMARK_CAPTURE(cost, inference_replicas, Case{5000, 0, 2000, replica})->Apply(once);
BENCHMARK_CAPTURE(cost, gang_with_a_host_each, Case{5000, 0, 1000, preferring_its_own_host})
    ->Apply(once);

// Nine in ten nodes are full, and gangs wait for 8 nodes of one rack. The baseline is a tenth of
// the size.
void exit_of_a_foreign_pod(benchmark::State& state) {
  const auto nodes = static_cast<int>(state.range(0));
  ModelCluster cluster;
  for (int i = 0; i < nodes; ++i) cluster.add(node_in_a_rack(i));
  for (int i = 0; i < 8 * nodes; ++i) {
    if (i % nodes % 10 != 0) cluster.add(cluster.decode(running_pod(i, nodes, cluster.now())));
  }
  for (int i = 0; i < 8 * nodes / 5; ++i) {
    cluster.add(cluster.decode(sim::Manifest::pod(fmt::format("p{}", i), 8)
                                   .request("memory", fmt::format("{}Mi", 60'000 - i / 8))
                                   .in_gang(fmt::format("g{}", i / 8), 8)
                                   .key("require-topology", kRackLabel)));
  }
  cluster.start();
  cluster.pass(1min);
  PodSpec foreign = cluster.decode(sim::Manifest::pod("foreign", 0).request("cpu", "1"));
  foreign.ours = false;
  int next = 0;
  for ([[maybe_unused]] const auto each : state) {
    foreign.node = fmt::format("node-{}", next++ % nodes);
    cluster.add(foreign);
    cluster.pass(500ms);
    cluster.remove("foreign");
    state.SetIterationTime(cluster.pass(500ms));
  }
}

BENCHMARK(exit_of_a_foreign_pod)
    ->ArgName("nodes")
    ->Arg(5000)
    ->Arg(500)
    ->Iterations(100)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

// 20 full nodes, and queues that are each guaranteed one GPU and cannot reclaim it.
void rest_with_unmet_guarantees(benchmark::State& state) {
  const auto queues = static_cast<int>(state.range(0));
  ModelCluster cluster;
  std::string yaml = "queues:\n  - {name: default, minRuntime: 1d}\n";
  for (int i = 0; i < queues; ++i) {
    yaml += fmt::format("  - {{name: q{}, guaranteed: {{gpu: 1}}}}\n", i);
  }
  cluster.configure(sim::Manifest::settings("queues", yaml));
  for (int i = 0; i < 20; ++i) cluster.add(node_in_a_rack(i));
  for (int i = 0; i < 160; ++i) cluster.add(cluster.decode(running_pod(i, 20, cluster.now())));
  for (int i = 0; i < queues; ++i) {
    cluster.add(cluster.decode(urgent_pod(i, 1).key("queue", fmt::format("q{}", i))));
  }
  cluster.start();
  cluster.pass(1min);
  for ([[maybe_unused]] const auto each : state) {
    const std::uint64_t before = cluster.scheduler().rounds();
    const double seconds = cluster.pass(10min);
    state.SetIterationTime(seconds);
    state.counters["cpu_percent"] = 100 * seconds / in_seconds(10min);
    state.counters["rounds_per_s"] =
        static_cast<double>(cluster.scheduler().rounds() - before) / in_seconds(10min);
  }
}

BENCHMARK(rest_with_unmet_guarantees)->ArgName("queues")->Arg(120)->Arg(12)->Apply(once);

}  // namespace
}  // namespace weft
