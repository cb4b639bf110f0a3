// Reads the cells of a trace that name a moment: all in seconds, or all as dates and times.
#pragma once

#include <optional>

#include "sim/csv.h"
#include "sim/scenario.h"

namespace weft::sim {

class TraceClock {
 public:
  explicit TraceClock(const Csv& csv) : csv_(csv) {}

  // Returns nothing for an empty cell or an absent column. A date counts from 1970 until `finish`.
  std::optional<Duration> read(Csv::Column column);

  // If the trace has dates, this makes the first submission its time zero.
  void finish(Scenario& scenario) const;

 private:
  const Csv& csv_;
  std::optional<bool> has_dates_;
};

}  // namespace weft::sim
