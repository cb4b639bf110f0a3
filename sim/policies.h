// Runs a scenario under weft's policy, or under a baseline. The same scenario gives the same
// outcome.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/scenario.h"

namespace weft::sim {

enum class Policy : std::uint8_t { weft, best_fit, spread, fcfs };

// In the order of the enumerators.
inline constexpr auto kPolicyNames =
    std::to_array<std::string_view>({"weft", "best-fit", "spread", "fcfs"});

constexpr std::string_view name_of(Policy policy) {
  return kPolicyNames.at(static_cast<std::size_t>(policy));
}

// The reason given for a job that is dropped in fill mode. A more detailed reason would take a
// search for each job.
inline constexpr std::string_view kDropped = "NoRoom: The job did not fit when it arrived.";

Outcome fill_by_weft(const Scenario& scenario, const Progress& progress);
Outcome replay_by_weft(const Scenario& scenario, const Progress& progress);
Outcome run_baseline(const Scenario& scenario, Policy policy, const Progress& progress);

inline Outcome simulate(
    const Scenario& scenario, Policy policy, const Progress& progress = [](std::size_t) {}) {
  const auto by_weft = scenario.mode == Mode::fill ? fill_by_weft : replay_by_weft;
  Outcome outcome = policy == Policy::weft ? by_weft(scenario, progress)
                                           : run_baseline(scenario, policy, progress);
  outcome.stop_with_history(scenario);
  return outcome;
}

}  // namespace weft::sim
