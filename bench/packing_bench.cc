// The experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023): openb's pods, in a
// random order and brought to 130% of the GPUs, are offered to an empty cluster. The counters are
// the percent of the GPUs that are allocated once 100% and 130% have been asked for.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/process.h"
#include "bench/traces.h"
#include "sim/inputs.h"
#include "sim/summary.h"

namespace weft {
namespace {

constexpr unsigned kFirstSeed = 42;
constexpr unsigned kSeeds = 10;

std::optional<sim::Scenario> read_list(benchmark::State& state, const std::string& list) {
  const auto nodes = read_public_trace(state, "openb/openb_node_list_gpu_node.csv");
  const auto pods =
      nodes ? read_public_trace(state, "openb/openb_pod_list_" + list + ".csv") : std::nullopt;
  if (!pods) return std::nullopt;
  return sim::read_scenario({{"nodes", *nodes}, {list, *pods}, std::nullopt, sim::Mode::fill});
}

sim::Scenario draw(const sim::Scenario& original, unsigned seed) {
  std::mt19937_64 random(seed);
  sim::Scenario drawn = original;
  std::vector<sim::Job>& jobs = drawn.jobs;
  std::ranges::shuffle(jobs, random);
  std::int64_t goal = 0;
  for (const NodeSpec& node : drawn.nodes) goal += parts_of_gpu(node.gpu_capacity * 13, 10);
  std::int64_t demand = 0;
  for (const sim::Job& job : jobs) demand += job.gpu_parts;

  // The last of a shuffled list is a uniform choice.
  const bool is_short = demand < goal;
  for (; demand > goal; jobs.pop_back()) demand -= jobs.back().gpu_parts;
  while (is_short) {
    const sim::Job& copy = original.jobs[random() % original.jobs.size()];
    if (demand + std::min(copy.gpu_parts, kWholeGpu) > goal) break;
    demand += jobs.emplace_back(copy).gpu_parts;
  }

  // weft breaks ties by name, and the baselines by position.
  std::ranges::shuffle(drawn.nodes, random);
  for (std::size_t i = 0; i < drawn.nodes.size(); ++i) {
    drawn.nodes[i].name = fmt::format("node-{:04}", i);
  }
  return drawn;
}

// The mean over the records whose load rounds to `load`, or else to one beside it.
double allocation_at(const std::vector<sim::Point>& records, double load, double slack = 0) {
  double sum = 0;
  int count = 0;
  for (const sim::Point& record : records) {
    if (std::abs(std::round(record.x) - load) > slack) continue;
    sum += record.y;
    ++count;
  }
  return count == 0 && slack == 0 ? allocation_at(records, load, 1) : sum / count;
}

void packing(benchmark::State& state, const std::string& list, sim::Policy policy) {
  const auto original = read_list(state, list);
  if (!original) return;
  unsigned seed = kFirstSeed;
  for ([[maybe_unused]] const auto each : state) {
    state.PauseTiming();
    const sim::Scenario scenario = draw(*original, seed++);
    state.ResumeTiming();
    const sim::Summary summary = summarize(scenario, policy, simulate(scenario, policy));
    state.counters["at_100%"] += allocation_at(summary.allocation_curve, 100) / kSeeds;
    state.counters["at_130%"] += allocation_at(summary.allocation_curve, 130) / kSeeds;
  }
}

// One such run as a user makes it, from the files to the placements.
void packing_by_command(benchmark::State& state) {
  const auto original = read_list(state, "default");
  if (!original) return;
  const sim::Scenario scenario = draw(*original, kFirstSeed);
  std::string pods = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n";
  for (const sim::Job& job : scenario.jobs) {
    const Resources& wanted = job.members.front().spec.request.resources;
    const std::int64_t share = wanted.other(kGpuMemoryGib);
    pods += fmt::format("{},{},{},{},{}\n", job.name, wanted.cpu_milli, wanted.memory_bytes >> 20,
                        share > 0 ? 1 : wanted.gpus, share > 0 ? share : 1000);
  }
  const TempDirectory folder;
  write_file(folder / "pods.csv", pods);
  write_file(folder / "nodes.csv", *read_public_trace(state, "openb/openb_node_list_gpu_node.csv"));
  for ([[maybe_unused]] const auto each : state) {
    const CommandResult result =
        run_command({{weft_program(), "simulate", "--mode=fill", "--nodes", folder / "nodes.csv",
                      "--jobs", folder / "pods.csv", "--placements", folder / "placements.csv"}},
                    120s);
    if (result.status != 0) state.SkipWithError(result.errors.c_str());
  }
  state.counters["pods"] = static_cast<double>(scenario.jobs.size());
}

// An iteration is a seed.
void over_the_seeds(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(kSeeds)->Unit(benchmark::kSecond);
}

using sim::Policy;
BENCHMARK_CAPTURE(packing, default_weft, "default", Policy::weft)->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, default_best_fit, "default", Policy::best_fit)->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, multigpu50_weft, "multigpu50", Policy::weft)->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, multigpu50_best_fit, "multigpu50", Policy::best_fit)
    ->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, gpushare100_weft, "gpushare100", Policy::weft)->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, gpushare100_best_fit, "gpushare100", Policy::best_fit)
    ->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, gpuspec33_weft, "gpuspec33", Policy::weft)->Apply(over_the_seeds);
BENCHMARK_CAPTURE(packing, gpuspec33_best_fit, "gpuspec33", Policy::best_fit)
    ->Apply(over_the_seeds);
BENCHMARK(packing_by_command)->Iterations(3)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace weft
