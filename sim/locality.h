// Measures how compactly an outcome's work was placed, compared with the best placement in an empty
// cluster.
#pragma once

#include <vector>

#include "sim/summary.h"

namespace weft::sim {

// Widest level first. A measure is left out if there is nothing to count: no gang with two GPU
// pods, or no pod with two GPUs on a node whose wiring is known.
std::vector<Tightness> measure_locality(const Scenario& scenario, const Cluster& cluster,
                                        const Outcome& outcome);

}  // namespace weft::sim
