// Checks that a replay of the demo's own history gives the demo's placements.
#pragma once

#include "demo/control_plane.h"

namespace weft {

// Plays the demo on an empty cluster in which weft and kube-scheduler run, and then replays what
// `weft history` and `weft snapshot` write.
void play_demo_and_check_its_replay(sim::ControlPlane& plane);

}  // namespace weft
