// Time as a value. Nothing here reads a clock; base/clock.h does.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace weft {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time kNever = Time::max();

// Reads RFC 3339, or throws BadInput.
Time parse_time(std::string_view text);

// Reads a time as people and spreadsheets write it, year first: also without seconds, or a date
// alone, which means midnight. A time without an offset is in UTC.
Time parse_written_time(std::string_view text);

// RFC 3339 in UTC, with the six fractional digits that Events and Leases insist on.
std::string format_time(Time time);

// The same to the second, for people.
std::string format_seconds(Time time);

// `first`, doubled for each earlier failure, up to `longest`.
Duration backoff(int earlier_failures, Duration first, Duration longest);

}  // namespace weft
