// Converts ClusterStats to Prometheus gauges. They are rebuilt for each scrape, so a deleted queue
// or rack leaves no stale series.
#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "placement/explain/cluster_stats.h"

namespace weft {

std::vector<prometheus::MetricFamily> to_gauges(const ClusterStats& stats);

}  // namespace weft
