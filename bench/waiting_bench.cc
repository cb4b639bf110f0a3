// How long the jobs of three public traces wait on nodes of 8 GPUs, and how many of their gangs get
// the fewest racks. Each benchmark runs its baselines too, and gives its targets as ratios to them.
#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "bench/figures.h"
#include "bench/traces.h"
#include "sim/inputs.h"
#include "sim/summary.h"

namespace weft {
namespace {

using sim::Policy;

struct PublicTrace {
  const char* file;
  int nodes;
};

constexpr PublicTrace kItp{"itp/cluster04.csv", 80};
constexpr PublicTrace kVenus{"helios/venus.csv", 96};
constexpr PublicTrace kPhilly{"philly/philly.csv", 80};

std::string list_nodes(int count, bool has_racks) {
  std::string nodes = "sn,gpu,rack\n";
  for (int i = 0; i < count; ++i) {
    nodes += fmt::format("node-{:02},8,{}\n", i, has_racks ? fmt::format("r{:02}", i / 4) : "");
  }
  return nodes;
}

std::string with_column(const std::string& trace, std::string_view name, std::string_view cell) {
  const std::string text = normalize_text(trace);
  std::string out;
  for (const std::string_view line : split(trim(text), '\n')) {
    out += fmt::format("{},{}\n", line, out.empty() ? name : cell);
  }
  return out;
}

// Philly's virtual clusters stand in for users. The other traces name no owner.
std::string without_runtimes(std::string trace) {
  constexpr std::string_view kTenant = "tenant";
  if (const std::size_t at = trace.find(kTenant); at < trace.find('\n')) {
    trace.replace(at, kTenant.size(), "user");
  }
  return with_column(trace, "max_runtime", "");
}

struct Waits {
  double mean_hours = 0;
  double longest_hours = 0;
};

// Replays the trace, and adds its figures to the counters under that name.
Waits replay_as(benchmark::State& state, const std::string& name, const sim::Scenario& scenario,
                Policy policy) {
  const sim::Summary summary = summarize(scenario, policy, simulate(scenario, policy));
  if (!summary.unplaced.empty()) state.SkipWithError("some jobs were not placed");
  const Waits waits{sim::to_seconds(summary.mean_wait()) / 3600,
                    sim::to_seconds(summary.wait_at(100)) / 3600};
  state.counters[name + ":mean_h"] = waits.mean_hours;
  state.counters[name + ":longest_h"] = waits.longest_hours;
  if (!scenario.settings.levels.empty()) {
    state.counters[name + ":in_fewest_racks_%"] = summary.locality.front().percent();
  } else if (policy == Policy::weft) {
    state.counters[name + ":estimates_within_2x_%"] = summary.estimates.percent();
  }
  return waits;
}

void waiting_with_no_runtimes(benchmark::State& state, PublicTrace trace) {
  const auto jobs = read_public_trace(state, trace.file);
  if (!jobs) return;
  const sim::Scenario scenario = sim::read_scenario(
      {{"nodes", list_nodes(trace.nodes, false)}, {"jobs", without_runtimes(*jobs)}});
  sim::Scenario by_length = scenario;
  by_length.settings.queues = std::make_shared<QueueTree>(
      std::vector<QueueSpec>{{.name = "default", .order = QueueOrder::shortest_first}});
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const Waits fcfs = replay_as(state, "fcfs", scenario, Policy::fcfs);
    const Waits best_fit = replay_as(state, "best_fit", scenario, Policy::best_fit);
    const Waits fifo = replay_as(state, "weft", scenario, Policy::weft);
    const Waits shortest = replay_as(state, "shortest_first", by_length, Policy::weft);
    state.SetIterationTime(stopwatch.seconds());
    state.counters["weft:mean_to_fcfs(target_0.85)"] = fifo.mean_hours / fcfs.mean_hours;
    state.counters["weft:longest_to_fcfs(target_1.25)"] = fifo.longest_hours / fcfs.longest_hours;
    state.counters["shortest_first:mean_to_best_fit(target_1.1)"] =
        shortest.mean_hours / best_fit.mean_hours;
    state.counters["shortest_first:longest_to_fcfs(target_1.25)"] =
        shortest.longest_hours / fcfs.longest_hours;
  }
}

void waiting_in_racks(benchmark::State& state, PublicTrace trace, bool states_runtimes) {
  const auto read = read_public_trace(state, trace.file);
  if (!read) return;
  const std::string jobs = states_runtimes ? *read : without_runtimes(*read);
  const auto scenario_of = [&](bool has_racks, std::string_view keys) {
    return sim::read_scenario({{"nodes", list_nodes(trace.nodes, has_racks)},
                               {"jobs", with_column(jobs, "pod_keys", keys)}});
  };
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const sim::Scenario racked = scenario_of(true, "");
    replay_as(state, "fcfs", racked, Policy::fcfs);
    replay_as(state, "best_fit", racked, Policy::best_fit);
    const Waits flat = replay_as(state, "no_racks", scenario_of(false, ""), Policy::weft);
    const Waits usual = replay_as(state, "weft", racked, Policy::weft);
    replay_as(state, "wait_0", scenario_of(true, "topology-wait=0"), Policy::weft);
    replay_as(state, "wait_1h", scenario_of(true, "topology-wait=1h"), Policy::weft);
    state.SetIterationTime(stopwatch.seconds());
    state.counters["weft:mean_to_no_racks(target_1.05)"] = usual.mean_hours / flat.mean_hours;
  }
}

// The time that a long replay takes, from reading the file to the summary.
void replay_of_philly(benchmark::State& state, Policy policy) {
  const auto jobs = read_public_trace(state, kPhilly.file);
  if (!jobs) return;
  for ([[maybe_unused]] const auto each : state) {
    const Stopwatch stopwatch;
    const sim::Scenario scenario =
        sim::read_scenario({{"nodes", list_nodes(kPhilly.nodes, false)}, {"philly", *jobs}});
    replay_as(state, std::string(name_of(policy)), scenario, policy);
    state.SetIterationTime(stopwatch.seconds());
  }
}

BENCHMARK_CAPTURE(replay_of_philly, weft, Policy::weft)->Apply(once);
BENCHMARK_CAPTURE(replay_of_philly, baseline_best_fit, Policy::best_fit)->Apply(once);
BENCHMARK_CAPTURE(waiting_with_no_runtimes, itp, kItp)->Apply(once);
BENCHMARK_CAPTURE(waiting_with_no_runtimes, venus, kVenus)->Apply(once);
BENCHMARK_CAPTURE(waiting_with_no_runtimes, philly, kPhilly)->Apply(once);
BENCHMARK_CAPTURE(waiting_in_racks, itp, kItp, true)->Apply(once);
BENCHMARK_CAPTURE(waiting_in_racks, itp_with_no_runtimes, kItp, false)->Apply(once);
BENCHMARK_CAPTURE(waiting_in_racks, venus, kVenus, true)->Apply(once);

}  // namespace
}  // namespace weft
