// A census as Prometheus gauges. They are made anew for each scrape, so a queue or a rack that is
// gone leaves no series behind.
#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "placement/explain/cluster_stats.h"

namespace weft {

std::vector<prometheus::MetricFamily> to_gauges(const ClusterStats& stats);

}  // namespace weft
