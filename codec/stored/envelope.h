// What weft's stored formats share: the ConfigMap around them, and the check of their version.
// This header includes base/json_writer.h, so include it from source files only.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/json.h"
#include "base/json_writer.h"

namespace weft {

JsonValue make_config_map(JsonValue metadata, JsonValue data);

// Both throw BadInput unless the field "version" of `stored` is the expected text or number.
void check_version(Json stored, std::string_view expected);
void check_version(Json stored, std::int64_t expected);

}  // namespace weft
