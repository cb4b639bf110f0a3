// Summaries in words and as JSON. The terminal and the report show the same table.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/summary.h"

namespace weft::sim {

// "Replay of 3 jobs (5 pods) on 4 nodes with 32 GPUs; levels: rack."
std::string describe_scenario(const Scenario& scenario, const Summary& summary);

// A row for each figure, and a column for each policy or case.
std::vector<TableRow> compare(const Scenario& scenario, std::span<const Summary> summaries);

// "45 s", "12.5 min", "1.32 h", "4.1 d".
std::string format_span(double seconds);

// "0.0", "0.0042", "12.5". A small amount does not look like none.
std::string format_gpu_hours(double hours);

// The first summary is the chosen policy's, and the rest are for comparison.
std::string encode_summaries(const Scenario& scenario, std::span<const Summary> summaries,
                             const std::optional<Comparison>& comparison = std::nullopt);

}  // namespace weft::sim
