#pragma once

#include <functional>
#include <string_view>

#include "sim/stage.h"

namespace weft::sim {

// Runs the demo's workload on `stage`, and tells what happens as it goes.
void play_demo(Stage& stage, const std::function<void(std::string_view)>& print);

}  // namespace weft::sim
