#pragma once

#include <functional>
#include <string_view>

#include "demo/demo_cluster.h"

namespace weft::sim {

// Runs the demo's workload on `cluster`, and prints what happens as numbered scenes.
void play_demo(DemoCluster& cluster, const std::function<void(std::string_view)>& print);

}  // namespace weft::sim
