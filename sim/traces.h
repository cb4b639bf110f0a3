// The CSV of two public traces, Alibaba's openb and Microsoft's ITP, told apart by their headers.
// Both readers throw BadInput, naming the line and the column.
#pragma once

#include <optional>
#include <string_view>

#include "sim/scenario.h"

namespace weft::sim {

inline constexpr std::string_view kProductLabel = "nvidia.com/gpu.product";

// A card of a node list has this many GiB, so that a GiB of it is exactly one `gpu_milli`.
inline constexpr std::int64_t kMilliPerCard = 1000;

inline constexpr std::int64_t kMaxCpuMilli = 1'000'000'000'000;
inline constexpr std::int64_t kMaxMemoryMib = kMaxAmount >> 20;

// Adds the nodes. Further columns are labels, and levels too unless the settings have some.
void read_node_list(std::string_view text, Scenario& scenario);

struct TraceOptions {
  std::optional<Mode> mode;      // Default: a replay if the trace has times.
  bool shares_by_milli = false;  // The nodes are a node list's. Others offer whole percents.
};

// Adds the jobs, and sets the mode.
void read_trace(std::string_view text, const TraceOptions& options, Scenario& scenario);

}  // namespace weft::sim
