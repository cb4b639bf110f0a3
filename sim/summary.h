// The figures by which policies are compared, all worked out from an outcome's runs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/table.h"
#include "sim/breakdown.h"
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

// Of the sampled jobs that waited and then started, how many had a wait that was estimated to
// within a factor of two.
struct EstimateAccuracy {
  std::int64_t close = 0;
  std::int64_t all = 0;

  double percent() const { return 100 * static_cast<double>(close) / static_cast<double>(all); }
};

struct Summary {
  Policy policy = Policy::weft;
  std::string case_name;  // "before" or "after" in a comparison of two cases, and otherwise empty.
  std::int64_t gpus = 0;
  std::int64_t placed = 0;  // Jobs all of whose pods were placed.
  std::int64_t evictions = 0;
  std::int64_t cut_off = 0;     // Jobs that were evicted and did not run again.
  double gpu_hours_useful = 0;  // In runs that ended by themselves, or still ran at the end.
  double gpu_hours_lost = 0;    // In runs that were evicted.
  std::vector<std::pair<std::string, std::string>> unplaced;  // Each job's name, and why.

  // Percent of the GPUs. In a fill: at the end, and after each job, against the percent asked so
  // far. In a replay: the mean from the first submission to the last event, and means over short
  // spans against seconds on the trace's clock.
  double allocation = 0;
  std::vector<Point> allocation_curve;

  Duration span{};              // Of a replay.
  std::vector<Duration> waits;  // From submission to first start, ascending. None in a fill.
  EstimateAccuracy estimates;
  std::vector<Tightness> locality;
  std::vector<Breakdown> queues;
  std::vector<Breakdown> models;

  // What its column or its line in a plot is called.
  std::string label() const { return case_name.empty() ? std::string(name_of(policy)) : case_name; }
  Duration mean_wait() const { return mean_of(waits); }
  Duration wait_at(double percentile) const { return percentile_of(waits, percentile); }
};

// The same jobs under the same policy, before and after a change of the settings or the nodes.
struct Comparison {
  std::string change;  // In sentences.
  Scenario changed;
  std::array<Summary, 2> cases;
};

Summary summarize(const Scenario& scenario, Policy policy, const Outcome& outcome);

// With the header job,node,gpus,start,end.
std::vector<TableRow> list_placements(const Scenario& scenario, const Outcome& outcome);

}  // namespace weft::sim
