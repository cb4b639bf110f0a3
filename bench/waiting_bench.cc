// How long the jobs of ITP's cluster04 wait on 80 nodes of 8 GPUs, with no network and with racks
// of 4 nodes. The difference between the two is what keeping gangs together costs. Also how long
// the replay of a long trace takes.

#include <fmt/core.h>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/traces.h"
#include "sim/inputs.h"
#include "sim/summary.h"

namespace weft {
namespace {

std::string list_nodes(bool has_racks) {
  std::string nodes = "sn,gpu,rack\n";
  for (int i = 0; i < 80; ++i) {
    nodes += fmt::format("node-{:02},8,{}\n", i, has_racks ? fmt::format("r{:02}", i / 4) : "");
  }
  return nodes;
}

void waiting(benchmark::State& state, sim::Policy policy, bool has_racks) {
  const auto jobs = read_public_trace(state, "itp/cluster04.csv");
  if (!jobs) return;
  const sim::Scenario scenario =
      sim::read_scenario({{"nodes", list_nodes(has_racks)}, {"cluster04", *jobs}});
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const sim::Summary summary = summarize(scenario, policy, simulate(scenario, policy));
    state.SetIterationTime(stopwatch.seconds());
    state.counters["mean_wait_h"] = sim::to_seconds(summary.mean_wait()) / 3600;
    state.counters["longest_wait_h"] = sim::to_seconds(summary.wait_at(100)) / 3600;
    state.counters["unplaced"] = static_cast<double>(summary.unplaced.size());
    if (has_racks) state.counters["in_fewest_racks_%"] = summary.locality.front().percent();
  }
}

void replay_of_philly(benchmark::State& state, sim::Policy policy) {
  const auto jobs = read_public_trace(state, "philly/philly.csv");
  if (!jobs) return;
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const sim::Scenario scenario =
        sim::read_scenario({{"nodes", list_nodes(false)}, {"philly", *jobs}});
    const sim::Summary summary = summarize(scenario, policy, simulate(scenario, policy));
    state.SetIterationTime(stopwatch.seconds());
    state.counters["mean_wait_h"] = sim::to_seconds(summary.mean_wait()) / 3600;
    state.counters["longest_wait_h"] = sim::to_seconds(summary.wait_at(100)) / 3600;
  }
}

using sim::Policy;
BENCHMARK_CAPTURE(replay_of_philly, weft, Policy::weft)->Apply(once);
BENCHMARK_CAPTURE(replay_of_philly, baseline_best_fit, Policy::best_fit)->Apply(once);
BENCHMARK_CAPTURE(waiting, weft, Policy::weft, false)->Apply(once);
BENCHMARK_CAPTURE(waiting, fcfs, Policy::fcfs, false)->Apply(once);
BENCHMARK_CAPTURE(waiting, best_fit, Policy::best_fit, false)->Apply(once);
BENCHMARK_CAPTURE(waiting, spread, Policy::spread, false)->Apply(once);
BENCHMARK_CAPTURE(waiting, racks_weft, Policy::weft, true)->Apply(once);
BENCHMARK_CAPTURE(waiting, racks_fcfs, Policy::fcfs, true)->Apply(once);
BENCHMARK_CAPTURE(waiting, racks_best_fit, Policy::best_fit, true)->Apply(once);

}  // namespace
}  // namespace weft
