#pragma once

#include <string_view>

#include "base/time.h"

namespace weft {

// Reads "90s", "2m", "1h30m", "1.5d" or "0", or throws BadInput.
Duration parse_duration(std::string_view text);

// "1h30m", as parse_duration reads it.
std::string format_duration(Duration duration);

}  // namespace weft
