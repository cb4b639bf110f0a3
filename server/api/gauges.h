// Converts ClusterStats to Prometheus gauges. They are rebuilt for each scrape, so a deleted queue
// or rack leaves no stale series.
#pragma once

#include "placement/explain/cluster_stats.h"
#include "server/api/gauge_set.h"

namespace weft {

MetricFamilies to_gauges(const ClusterStats& stats);

}  // namespace weft
