// How many reports of measured use 5,000 agents write together, in a simulated day.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>

#include "agent/meter.h"
#include "agent/report_schedule.h"

namespace weft {
namespace {

constexpr int kFleet = 5000;
constexpr int kSimulatedAgents = 100;  // The others are taken to do likewise.
constexpr Duration kIdleAfter = 5min;
constexpr Duration kStep = 10s;
constexpr std::size_t kHours = 24;

struct WriteCounts {
  std::array<double, kHours> by_hour{};
  double turns = 0;
};

// Each of 8 pods works and rests by turns, for a random time of about `stretch`.
void simulate_agent(Duration stretch, std::mt19937& random, WriteCounts& counts) {
  const Time start{24h};
  std::uniform_real_distribution<double> fraction;
  UtilizationMeter meter(kIdleAfter);
  ReportSchedule schedule(kIdleAfter, fraction(random), start);
  Holders holders;
  std::vector<CardSample> samples;
  for (int gpu = 0; gpu < 8; ++gpu) {
    const std::string name = std::to_string(gpu);
    holders[name].cards[name];
    samples.push_back({.uuid = name, .percent = 100, .watts = 300});
  }
  meter.set_holders(holders);
  const auto list_idle = [](const UtilizationReport& report) {
    std::set<std::string> idle;
    for (const auto& [uid, pod] : report.pods) {
      if (pod.is_idle()) idle.insert(uid);
    }
    return idle;
  };
  std::set<std::string> idle;
  for (Time now = start; now < start + kHours * 1h; now += kStep) {
    for (CardSample& sample : samples) {
      if (stretch * fraction(random) < kStep) sample.percent = sample.percent == 0 ? 100 : 0;
    }
    meter.add(samples, now);
    const UtilizationReport report = meter.report();
    const std::set<std::string> before = std::exchange(idle, list_idle(report));
    counts.turns += before != idle ? 1 : 0;
    if (!schedule.is_due(report, now)) continue;
    schedule.note_published(report, now);
    ++counts.by_hour.at(static_cast<std::size_t>((now - start) / 1h));
  }
}

void agent_writes(benchmark::State& state, Duration stretch) {
  for ([[maybe_unused]] const auto each : state) {
    std::mt19937 random(1);
    WriteCounts counts;
    for (int agent = 0; agent < kSimulatedAgents; ++agent) simulate_agent(stretch, random, counts);
    constexpr double kPerSecond = static_cast<double>(kFleet) / kSimulatedAgents / 3600;
    state.counters["writes_per_s"] =
        std::reduce(counts.by_hour.begin(), counts.by_hour.end()) / kHours * kPerSecond;
    state.counters["in_the_worst_hour"] = std::ranges::max(counts.by_hour) * kPerSecond;
    state.counters["baseline_every_turn"] = counts.turns / kHours * kPerSecond;
  }
}

BENCHMARK_CAPTURE(agent_writes, always_busy, 100'000h)->Iterations(1);
BENCHMARK_CAPTURE(agent_writes, turns_in_8_hours, 8h)->Iterations(1);
BENCHMARK_CAPTURE(agent_writes, turns_in_6_minutes, 6min)->Iterations(1);

}  // namespace
}  // namespace weft
