// An outcome's figures for each queue and for each GPU model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/scenario.h"

namespace weft::sim {

// Both take waits in ascending order. The percentile is by nearest rank, so 100 is the longest.
Duration mean_of(const std::vector<Duration>& waits);
Duration percentile_of(const std::vector<Duration>& waits, double percentile);

// The figures of one queue or one GPU model.
struct Breakdown {
  std::string name;
  std::int64_t jobs = 0;      // A queue's own jobs, or the jobs that ran on a model.
  std::int64_t unplaced = 0;  // Of a queue's jobs.
  std::int64_t gpus = 0;      // A model's usable GPUs.
  // At the end of a fill, or the mean over a replay. A model's include the resident pods'.
  double gpus_allocated = 0;

  // The rest is only for a replay.
  std::int64_t evictions = 0;
  double gpu_hours_useful = 0;  // In runs that ended by themselves, or still ran at the end.
  double gpu_hours_lost = 0;    // In runs that were evicted.
  std::vector<Duration> waits;  // From submission to first start, ascending.

  double allocation_percent() const {
    return gpus == 0 ? 0 : 100 * gpus_allocated / static_cast<double>(gpus);
  }
};

// The simulated period. A fill has none.
struct Period {
  Duration from{};
  Duration until{};
};

// Both are in order of name.
std::vector<Breakdown> break_down_by_queue(const Scenario& scenario, const Outcome& outcome,
                                           Period period);
std::vector<Breakdown> break_down_by_model(const Scenario& scenario, const Cluster& cluster,
                                           const Outcome& outcome, Period period);

}  // namespace weft::sim
