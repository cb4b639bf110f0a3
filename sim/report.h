// Writes the report as one self-contained HTML page, with no scripts, fonts or images to load.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/summary.h"

namespace weft::sim {

// The first summary is the chosen policy's. `title` names the inputs.
std::string write_report(const Scenario& scenario, std::span<const Summary> summaries,
                         std::string_view title,
                         const std::optional<Comparison>& comparison = std::nullopt);

}  // namespace weft::sim
