// The time to plan one large gang.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/racked_node.h"
#include "placement/search/planner.h"

namespace weft {
namespace {

constexpr std::size_t kMembers = 1024;

// Adds 5,000 nodes, and fills half of them, chosen at random.
void half_fill(Cluster& cluster) {
  cluster.configure({.levels = {{"spine", "spine"}, {"rack", "rack"}}});
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const NodeId id = cluster.upsert_node(make_racked_node(i));
    if (random() % 2 == 0) cluster.allocate({id, {.gpus = 8}, GpuSet::first(8)});
  }
}

// With no segment size, the baseline places the members one by one as lone pods, blind to the
// network. With `as_roles`, each segment is a role of its own.
void gang_of_1024(benchmark::State& state, std::optional<int> segment_size, bool as_roles = false) {
  Cluster cluster;
  half_fill(cluster);
  Planner planner(cluster);
  const Request request{.resources = {8, 96'000, 1LL << 39, 1}};
  GangAsk gang;
  if (segment_size > 0) gang.layout = {.segment_size = *segment_size, .segment_level = {"rack"}};
  for (std::size_t i = 0; i < kMembers; ++i) {
    gang.members.push_back({.request = &request, .ordinal = i});
  }

  if (as_roles) {
    const auto size = static_cast<std::size_t>(std::exchange(gang.layout, {}).segment_size);
    gang.roles.assign(kMembers / size + 1, {.required = {"rack"}});
    for (Ask& member : gang.members) member.role = member.ordinal / size + 1;
  }

  std::vector<double> seconds;
  std::vector<Allocation> allocations;
  for ([[maybe_unused]] const auto each : state) {
    const Trial undone(cluster);
    const Stopwatch stopwatch;
    allocations = segment_size ? planner.place(gang).value() : std::vector<Allocation>();
    while (allocations.size() < kMembers) {
      allocations.push_back(planner.place({{{&request}}}).value().front());
    }
    state.SetIterationTime(seconds.emplace_back(stopwatch.seconds()));
  }
  state.counters["median_ms"] = percentile(seconds, 50) * 1e3;
  for (const std::string level : {"spine", "rack"}) {
    std::set<std::string> used;
    for (const Allocation& allocation : allocations) {
      used.insert(cluster[allocation.node].spec.labels.at(level));
    }
    state.counters[level + 's'] = static_cast<double>(used.size());
  }
}

// Two shapes each fit, but not together, so the search backtracks until its steps are spent. The
// baseline lacks room for its main shape, and is refused at once.
void gang_that_does_not_fit(benchmark::State& state, bool is_baseline) {
  Cluster cluster;
  half_fill(cluster);
  Planner planner(cluster);
  const Request workers{.resources = {8, 96'000, 1LL << 39, 1}};
  const Request servers{.resources = {0, 96'000, 1LL << 39, 1}};
  const auto free_nodes = static_cast<std::size_t>(std::ranges::count_if(
      cluster.nodes(), [](const Node& node) { return node.free_resources().gpus > 0; }));
  GangAsk gang;
  gang.members.assign(free_nodes + (is_baseline ? 1 : 0), {.request = &workers});
  gang.members.resize(cluster.nodes().size() + 1, {.request = &servers});
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    if (planner.place(gang)) state.SkipWithError("the gang was placed");
    state.SetIterationTime(stopwatch.seconds());
  }
}

void fifty_times(benchmark::internal::Benchmark* each) {
  each->Iterations(50)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(gang_of_1024, segments_of_8, 8)->Apply(fifty_times);
BENCHMARK_CAPTURE(gang_of_1024, roles_of_8, 8, true)->Apply(fifty_times);
BENCHMARK_CAPTURE(gang_of_1024, no_segments, 0)->Apply(fifty_times);
BENCHMARK_CAPTURE(gang_of_1024, baseline_one_by_one, std::nullopt)->Apply(fifty_times);
BENCHMARK_CAPTURE(gang_that_does_not_fit, two_shapes, false)->Apply(fifty_times);
BENCHMARK_CAPTURE(gang_that_does_not_fit, baseline_one_shape, true)->Apply(fifty_times);

}  // namespace
}  // namespace weft
