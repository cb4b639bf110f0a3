// The scheduler's work after one pod has ended in the unkind cluster. No API server takes part.
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "bench/model_cluster.h"

namespace weft {
namespace {

void fill(ModelCluster& cluster, const LargeCluster& large) {
  cluster.configure(large.settings());
  for (int i = 0; i < large.nodes; ++i) cluster.add(node_in_a_rack(i));
  for (int i = 0; i < large.queues; ++i) cluster.add(LargeCluster::budget(i));
  for (int i = 0; i < large.running; ++i) {
    cluster.add(cluster.decode(large.running_pod(i, cluster.now())));
  }
  for (int i = 0; i < large.waiting; ++i) cluster.add(cluster.decode(large.waiting_pod(i)));
  cluster.start();
}

// One pod ends each second. The time covers every round until no work is left.
void round_after_an_exit(benchmark::State& state) {
  const LargeCluster large{.percent = static_cast<int>(state.range(0)),
                           .has_one_parent = state.range(1) != 0};
  ModelCluster cluster;
  fill(cluster, large);
  state.counters["first_10_min_cpu_s"] = cluster.pass(10min);
  state.counters["longest_turn_ms"] = cluster.longest_turn() * 1000;
  state.counters["evicted"] = cluster.count_evicted();
  cluster.pass(20min);
  state.counters["idle_cpu_percent"] = 100 * cluster.pass(30min) / in_seconds(30min);

  std::vector<double> seconds;
  double between = 0;
  std::mt19937 random(1);
  for ([[maybe_unused]] const auto each : state) {
    std::string uid;
    while (!cluster.scheduler().pods().contains(uid)) {
      uid = fmt::format("running-{}", random() % static_cast<unsigned>(large.running));
    }
    cluster.remove(uid);
    double spent = cluster.advance();
    while (cluster.scheduler().is_behind()) spent += cluster.advance();
    state.SetIterationTime(seconds.emplace_back(spent));
    between += cluster.pass(1s);
  }
  state.counters["median_ms"] = percentile(seconds, 50) * 1000;
  state.counters["p99_ms"] = percentile(seconds, 99) * 1000;
  state.counters["cpu_percent_between"] = 100 * between / static_cast<double>(seconds.size());
  state.counters["waiting"] = cluster.count_waiting();
}

// The baseline is a tenth of the size.
BENCHMARK(round_after_an_exit)
    ->ArgNames({"percent_of_size", "one_parent"})
    ->Args({100, 0})
    ->Args({100, 1})
    ->Args({10, 0})
    ->Iterations(400)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
