// Shows one node's GPUs in a ClusterMap.
#pragma once

#include <proto/weft.pb.h>

#include "placement/scheduler.h"

namespace weft {

void map_gpus(const Scheduler& scheduler, const Node& node, v1::ClusterMap::Node& out);

// Sets each `Gpu.detail`. `out` must have its tally and its GPUs.
void detail_gpus(const Scheduler& scheduler, const Node& node, GpuSet reserved,
                 v1::ClusterMap::Node& out);

// The queue that a placed pod is charged to. It is empty for another scheduler's pod.
std::string_view charged_queue_of(const Scheduler& scheduler, const Pod& pod);

}  // namespace weft
