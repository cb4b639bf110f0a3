// The time of one decision for a lone pod, on a cluster that stays 80% full while pods come and go.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

#include <array>
#include <random>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/steady_load.h"
#include "demo/hardware.h"
#include "topology/formats.h"

namespace weft {
namespace {

enum class Shapes : std::uint8_t {
  recurring,  // 64 shapes, as when jobs come from templates.
  all_new,    // No request is ever seen twice, so nothing remembered helps.
};
enum class Search : std::uint8_t { ranked, full_scan };

class BusyCluster {
 public:
  explicit BusyCluster(std::int64_t nodes) {
    const std::array topologies = {read_topology(sim::nvswitch_server()),
                                   read_topology(sim::bridged_pairs_server())};
    for (std::int64_t i = 0; i < nodes; ++i) {
      load_.add({.name = fmt::format("node-{}", i),
                 .labels = {{"zone", std::to_string(i % 3)}},
                 .allocatable = {8, 128'000, 1LL << 40, 110},
                 .gpu_capacity = 8,
                 .topology = topologies.at(i % 4 == 0 ? 1 : 0)});
    }
    load_.fill([this] { return next_request(Shapes::recurring); });
  }

  // The seconds that the decision took.
  double admit_one(Shapes shapes, Search search) {
    load_.end_pods_while_full();
    const Request request = next_request(shapes);
    Ask ask{&request};
    if (search == Search::full_scan) ask.only = load_.nodes();
    const Stopwatch stopwatch;
    load_.observe(request);
    load_.place(ask);
    return stopwatch.seconds();
  }

 private:
  Request next_request(Shapes shapes) {
    constexpr std::array kGpus = {1, 1, 1, 1, 2, 2, 4, 8};
    const auto up_to = [&](unsigned count) {
      return static_cast<std::int64_t>(1 + random_() % count);
    };
    const std::int64_t gpus = kGpus.at(random_() % kGpus.size());
    Request request{.resources = {gpus, gpus * 4000 * up_to(4), gpus * up_to(2) << 36, 1}};
    if (up_to(4) == 1) request.rules.selector = {{"zone", "1"}};
    if (shapes == Shapes::all_new) request.resources.memory_bytes -= ++requests_;
    return request;
  }

  std::mt19937 random_{1};
  SteadyLoad load_{random_};
  std::int64_t requests_ = 0;
};

std::size_t heap_bytes() {
  std::uint64_t epoch = 1;  // Writing this makes jemalloc refresh its statistics.
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
  std::size_t bytes = 0;
  std::size_t size = sizeof bytes;
  mallctl("stats.allocated", &bytes, &size, nullptr, 0);
  return bytes;
}

void lone_pod(benchmark::State& state, Shapes shapes, Search search) {
  const std::size_t heap_before = heap_bytes();
  BusyCluster cluster(state.range(0));
  std::vector<double> seconds;
  for ([[maybe_unused]] const auto each : state) {
    state.SetIterationTime(seconds.emplace_back(cluster.admit_one(shapes, search)));
  }
  state.counters["median_us"] = percentile(seconds, 50) * 1e6;
  state.counters["p99_us"] = percentile(seconds, 99) * 1e6;
  state.counters["heap_MiB"] = static_cast<double>(heap_bytes() - heap_before) / (1 << 20);
}

void on_5000_nodes(benchmark::internal::Benchmark* each) {
  each->ArgName("nodes")->Arg(5000)->Iterations(20'000)->UseManualTime()->Unit(
      benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(lone_pod, recurring_shapes, Shapes::recurring, Search::ranked)
    ->Apply(on_5000_nodes)
    ->Arg(50'000);
BENCHMARK_CAPTURE(lone_pod, every_shape_new, Shapes::all_new, Search::ranked)->Apply(on_5000_nodes);
BENCHMARK_CAPTURE(lone_pod, baseline_full_scan, Shapes::recurring, Search::full_scan)
    ->Apply(on_5000_nodes);

}  // namespace
}  // namespace weft
