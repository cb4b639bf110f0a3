// The CSV of two public traces, Alibaba's openb and Microsoft's ITP, told apart by their headers.
// Both readers throw BadInput, naming the line and the column.
#pragma once

#include <optional>
#include <string_view>

#include "sim/models.h"
#include "sim/scenario.h"

namespace weft::sim {

// Each GPU in a CSV node list is given this many GiB, so that one GiB is exactly one `gpu_milli`.
inline constexpr std::int64_t kMilliPerCard = 1000;

inline constexpr std::int64_t kMaxCpuMilli = 1'000'000'000'000;
inline constexpr std::int64_t kMaxMemoryMib = kMaxAmount >> 20;

// Adds the nodes. Extra columns become node labels, and also network levels unless the settings
// define levels.
void read_node_list(std::string_view text, Scenario& scenario);

struct TraceOptions {
  std::optional<Mode> mode;  // Default: a replay if the trace has times.
  // True if the nodes come from a CSV node list. Other nodes offer shares only in whole percents.
  bool shares_by_milli = false;
};

// Adds the jobs, and sets the mode.
void read_trace(std::string_view text, const TraceOptions& options, Scenario& scenario);

}  // namespace weft::sim
