// The figures by which policies are compared, all worked out from an outcome's runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/table.h"
#include "sim/policies.h"

namespace weft::sim {

inline double to_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

struct Point {
  double x = 0;
  double y = 0;
};

// How many of some placements are as tight as the hardware allows.
struct Tightness {
  std::string level;  // A level of the network or "node", for gangs; "nvlink", for pods.
  std::int64_t tight = 0;
  std::int64_t all = 0;

  double percent() const { return 100 * static_cast<double>(tight) / static_cast<double>(all); }
  std::string describe() const;
};

struct Summary {
  Policy policy = Policy::weft;
  std::int64_t gpus = 0;
  std::int64_t placed = 0;  // Jobs all of whose pods were placed.
  std::int64_t evictions = 0;
  std::int64_t cut_off = 0;   // Jobs that were evicted and did not run again.
  double gpu_hours_lost = 0;  // In runs that were evicted.
  std::vector<std::pair<std::string, std::string>> unplaced;  // Each job's name, and why.

  // Percent of the GPUs. In a fill: at the end, and after each job, against the percent asked so
  // far. In a replay: the mean from the first submission to the last event, and means over short
  // spans against seconds on the trace's clock.
  double allocation = 0;
  std::vector<Point> allocation_curve;

  Duration span{};              // Of a replay.
  std::vector<Duration> waits;  // From submission to first start, ascending. None in a fill.
  std::vector<Tightness> locality;

  Duration mean_wait() const;
  // By nearest rank; 100 is the longest.
  Duration wait_at(double percentile) const;
};

Summary summarize(const Scenario& scenario, Policy policy, const Outcome& outcome);

// With the header job,node,gpus,start,end.
std::vector<TableRow> list_placements(const Scenario& scenario, const Outcome& outcome);

}  // namespace weft::sim
