// The JSON of the node annotations that weft and its agent write, other than the topology. Each has
// a version. The decoders throw BadInput.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "placement/model/mig_change.h"
#include "placement/model/slices.h"
#include "placement/model/utilization.h"

namespace weft {

// The GPUs and slices that each pod holds, by its UID.
std::string encode_holdings(const std::map<std::string, Holding>& holdings);
std::map<std::string, Holding> decode_holdings(std::string_view text);

std::string encode_utilization(const UtilizationReport& report);
UtilizationReport decode_utilization(std::string_view text);

std::string encode_mig_change(const MigChange& change);
MigChange decode_mig_change(std::string_view text);

}  // namespace weft
