// The agent's Prometheus metrics. A figure that is not measured has no series.
#pragma once

#include "agent/meter.h"

namespace weft {

std::string format_agent_metrics(const std::string& node, const Topology& topology,
                                 const UtilizationMeter::Readings& readings);

}  // namespace weft
