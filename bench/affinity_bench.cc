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

void replicas_with(benchmark::State& state, const PodRules& rules, bool is_gang) {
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
    scheduler.advance(kStart);
    state.counters["placed"] = static_cast<double>(scheduler.accounting().count_pods());
  }
}

const bool kAffinityRegistered = [] {
  const std::vector<std::pair<std::string, PodRules>> cases = {
      {"no_rule", {}},
      {"anti_affinity_by_host", {.anti_affinity = {{replicas(), "host"}}}},
      {"preferred_anti_affinity_by_host", {.preferred = {{replicas(), "host", -100}}}},
      {"affinity_by_zone", {.affinity = {{replicas(), "zone"}}}},
      {"spread_by_zone", {.spread = {{replicas(), "zone"}}}},
      {"spread_by_host", {.spread = {{replicas(), "host"}}}},
  };
  for (const bool is_gang : {false, true}) {
    for (const auto& [name, rules] : cases) {
      const std::string title = fmt::format("replicas_with/{}/{}", name, is_gang ? "gang" : "lone");
      benchmark::RegisterBenchmark(title.c_str(), replicas_with, rules, is_gang)
          ->Iterations(1)
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace weft
