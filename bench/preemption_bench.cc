// The time from a large gang's arrival on a full cluster to its victims being chosen.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <random>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/racked_node.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

constexpr Time kNow(1000 * 24h);
constexpr int kNodes = 1000;
constexpr int kMembers = 256;

enum class Means : std::uint8_t { priority, reclaim, none };

PodSpec pod_of(const std::string& name, int gpus) {
  return {.ref = {name, "default", name},
          .request = {.resources = {gpus, gpus * 8000LL, gpus * (1LL << 36), 1}}};
}

// Adds the nodes, and fills them with 1-GPU pods of three priorities and any age.
void fill(Scheduler& scheduler, Means means) {
  std::vector<QueueSpec> queues = {{.name = "owner", .guaranteed = {{"gpu", 4000 * kWholeGpu}}},
                                   {.name = "borrower", .guaranteed = {{"gpu", 4000 * kWholeGpu}}}};
  scheduler.configure({.levels = {{"spine", "spine"}, {"rack", "rack"}},
                       .queues = std::make_shared<QueueTree>(std::move(queues))},
                      kNow);
  std::mt19937 random(1);
  for (int i = 0; i < kNodes; ++i) {
    const NodeSpec node = make_racked_node(i);
    scheduler.upsert_node(node);
    for (GpuIndex gpu = 0; gpu < 8 && means != Means::none; ++gpu) {
      PodSpec pod = pod_of(fmt::format("{}-{}", node.name, gpu), 1);
      pod.node = node.name;
      pod.gpus = {gpu};
      pod.priority = static_cast<std::int32_t>(random() % 3);
      pod.terms = {.queue = "borrower", .bound_at = kNow - std::chrono::seconds(random() % 86'400)};
      scheduler.upsert_pod(std::move(pod), kNow);
    }
  }
  scheduler.start(kNow);
  scheduler.advance(kNow);
}

// The baseline is the same round on the same nodes when they are empty.
void victims_for_256_nodes(benchmark::State& state, Means means, const std::string& required) {
  std::vector<double> seconds;
  std::size_t victims = 0;
  for ([[maybe_unused]] const auto each : state) {
    Scheduler scheduler;
    fill(scheduler, means);
    for (int i = 0; i < kMembers; ++i) {
      PodSpec pod = pod_of(fmt::format("member-{}", i), 8);
      pod.priority = 10;
      pod.parked = Parked::in_tree;
      pod.membership = {.gang = "large",
                        .minimum = kMembers,
                        .queue = {means == Means::priority ? "borrower" : "owner"},
                        .rank = {.index = i},
                        .layout = Layout{.required = {required}}};
      scheduler.upsert_pod(std::move(pod), kNow);
    }
    const Stopwatch stopwatch;
    scheduler.advance(kNow);
    state.SetIterationTime(seconds.emplace_back(stopwatch.seconds()));
    for (const Effect& effect : scheduler.take_effects()) {
      const auto* write = std::get_if<PodWrite>(&effect);
      const auto* allocation =
          write != nullptr ? std::get_if<PodWrite::RecordPreemption>(&write->action) : nullptr;
      if (allocation != nullptr) victims = allocation->record.value().victims.size();
    }
  }
  state.counters["median_ms"] = percentile(seconds, 50) * 1e3;
  state.counters["victims"] = static_cast<double>(victims);
}

void twenty_times(benchmark::internal::Benchmark* each) {
  each->Iterations(20)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(victims_for_256_nodes, by_priority, Means::priority, "")->Apply(twenty_times);
BENCHMARK_CAPTURE(victims_for_256_nodes, by_reclaim, Means::reclaim, "")->Apply(twenty_times);
BENCHMARK_CAPTURE(victims_for_256_nodes, in_one_spine, Means::reclaim, "spine")
    ->Apply(twenty_times);
BENCHMARK_CAPTURE(victims_for_256_nodes, baseline_empty, Means::none, "")->Apply(twenty_times);

}  // namespace
}  // namespace weft
