// The tables by queue and by GPU model, which the terminal and the report both show.
#pragma once

#include <span>
#include <vector>

#include "sim/summary.h"

namespace weft::sim {

// `cases` is one summary, or those before and after a change. A figure that the change alters is
// written "3 -> 5".
std::vector<TableRow> tabulate_queues(Mode mode, std::span<const Summary> cases);
std::vector<TableRow> tabulate_models(Mode mode, std::span<const Summary> cases);

}  // namespace weft::sim
