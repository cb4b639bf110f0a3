// The series that name a workload. They cover those that wait, run or have ended within an hour.
#pragma once

#include "base/time.h"
#include "server/api/gauge_set.h"

namespace weft {

class History;

// At most `most` workloads get series, and each gets at most five.
MetricFamilies to_gauges(const History& history, std::size_t most, Time now);

}  // namespace weft
