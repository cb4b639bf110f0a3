// The time to place 2,000 replicas that have one pod affinity or spread rule, on 5,000 empty nodes.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "placement/scheduler.h"

namespace weft {
namespace {

constexpr int kAffinityNodes = 5000;
constexpr int kReplicas = 2000;
constexpr Time kStart{1h};

PodSelector replicas() {
  return {LabelSelector{{"app", Requirement::Operator::exists}}, {"default"}};
}

void replicas_with(benchmark::State& state, const PodRules& rules) {
  const bool is_gang = state.range(0) == 1;
  for ([[maybe_unused]] const auto each : state) {
    state.PauseTiming();
    Scheduler scheduler;
    for (int i = 0; i < kAffinityNodes; ++i) {
      const std::string name = fmt::format("node-{}", i);
      scheduler.upsert_node({.name = name,
                             .uid = name,
                             .labels = {{"host", name}, {"zone", std::to_string(i % 3)}},
                             .allocatable = {8, 128'000, 1LL << 40, 110},
                             .gpu_capacity = 8});
    }
    scheduler.start(kStart);
    scheduler.advance(kStart);
    state.ResumeTiming();
    for (int i = 0; i < kReplicas; ++i) {
      const std::string name = fmt::format("replica-{}", i);
      PodSpec pod{
          .ref = {name, "default", name}, .request = {{.gpus = 1, .pods = 1}}, .pod_rules = rules};
      pod.membership.labels = {{"app", "web"}, {"index", std::to_string(i)}};
      if (is_gang) {
        pod.membership.gang = "web";
        pod.membership.minimum = kReplicas;
      }
      scheduler.upsert_pod(std::move(pod), kStart);
    }
    do {
      scheduler.advance(kStart);
    } while (scheduler.is_behind());
    state.counters["placed"] = static_cast<double>(scheduler.accounting().count_pods());
  }
}

void lone_and_gang(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("gang")->Arg(0)->Arg(1)->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(replicas_with, baseline_no_rule, PodRules{})->Apply(lone_and_gang);
BENCHMARK_CAPTURE(replicas_with, anti_affinity_by_host,
                  PodRules{.anti_affinity = {{replicas(), "host"}}})
    ->Apply(lone_and_gang);
BENCHMARK_CAPTURE(replicas_with, preferred_anti_affinity_by_host,
                  PodRules{.preferred = {{replicas(), "host", -100}}})
    ->Apply(lone_and_gang);
BENCHMARK_CAPTURE(replicas_with, affinity_by_zone, PodRules{.affinity = {{replicas(), "zone"}}})
    ->Apply(lone_and_gang);
BENCHMARK_CAPTURE(replicas_with, spread_by_zone, PodRules{.spread = {{replicas(), "zone"}}})
    ->Apply(lone_and_gang);
BENCHMARK_CAPTURE(replicas_with, spread_by_host, PodRules{.spread = {{replicas(), "host"}}})
    ->Apply(lone_and_gang);

}  // namespace
}  // namespace weft
