// Reduces a workload's record to the pods that a replay must submit. The replay makes its own
// evictions and restarts, so a pod and its replacements become one member, and the runs that were
// evicted and repeated are left out.
#pragma once

#include <proto/history.pb.h>

#include <string_view>
#include <vector>

#include "base/time.h"

namespace weft::cli {

struct TraceMember {
  int shape = 0;  // An index into the record's shapes.
  Time submitted;
  Duration duration{};
  std::string_view state;  // A value of the trace's column last_state.
  Time last_seen;
};

struct TraceJob {
  std::vector<TraceMember> members;  // In order of submission.
  int minimum = 0;                   // How many of them must start together.
};

TraceJob reduce_to_job(const v1::WorkloadRecord& record, Time now);

}  // namespace weft::cli
