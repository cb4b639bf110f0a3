// Writes the history as a trace that `weft simulate` reads. docs/simulating.md defines the columns.
#pragma once

#include <proto/history.pb.h>

#include <string>

#include "base/time.h"

namespace weft::cli {

// The records may be in any order. `now` is when they were read.
std::string format_trace(const google::protobuf::RepeatedPtrField<v1::WorkloadRecord>& records,
                         Time now);

}  // namespace weft::cli
