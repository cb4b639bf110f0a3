// Writing JSON. This header is slow to compile: include it from source files only.
#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace weft {

using JsonValue = nlohmann::ordered_json;

// Bytes that are not UTF-8 are replaced, so that no one's text can make a write throw.
std::string to_text(const JsonValue& value, int indent = -1);

}  // namespace weft
