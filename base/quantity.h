// Kubernetes quantities: "500m", "1.5Gi", "1e3".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

// Both round fractions up and stop at 2^63-1, as Kubernetes does, and throw BadInput.
std::int64_t parse_quantity(std::string_view text);
std::int64_t parse_milli_quantity(std::string_view text);

// The shortest exact form: "1500m", "3" or "40Gi".
std::string format_milli_quantity(std::int64_t thousandths);

// "1.5 GiB", for people.
std::string format_bytes(std::int64_t bytes);

}  // namespace weft
