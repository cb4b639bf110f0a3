// One HTML page that needs nothing else: no script, font or image.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sim/summary.h"

namespace weft::sim {

// The first summary is the chosen policy's. `title` names the inputs.
std::string write_report(const Scenario& scenario, std::span<const Summary> summaries,
                         std::string_view title);

}  // namespace weft::sim
