// JSON as sorted lines of the form "PATH = VALUE", so that a difference can be reported by name.
#pragma once

#include <set>
#include <string>

#include "base/json_writer.h"

namespace weft::compatibility {

using Lines = std::set<std::string>;

// A line for each scalar, such as "gpus[0].numa = 1". A string that holds a JSON object, as the
// keys of weft's ConfigMaps do, is expanded too. `prefix` starts every line.
Lines values_of(const JsonValue& value, const std::string& prefix = "");

// A line for each field and its type, such as "gpus[].numa = number". It leaves out the values.
Lines fields_of(const JsonValue& value, const std::string& prefix = "");

}  // namespace weft::compatibility
