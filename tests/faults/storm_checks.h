// The checks of the scheduler's own state that a storm makes after a restart, when the faults stop,
// and once the cluster is empty.
#pragma once

#include "tests/faults/report.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

namespace weft {

void examine_successor(World& world, const Report& report);
// The order in which a snapshot lists the pods must not matter. `seed` chooses another.
void examine_replay(World& world, Random::result_type seed, const Report& report);
void examine_empty_cluster(World& world, const Report& report);

}  // namespace weft
