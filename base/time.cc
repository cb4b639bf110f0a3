#include "base/time.h"

#include <absl/time/time.h>

#include <algorithm>
#include <array>

#include "base/abseil.h"
#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

std::string format_in_utc(const char* format, Time time) {
  return absl::FormatTime(format, absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace

Time parse_time(std::string_view text) {
  absl::Time parsed;
  const auto has_form = [&](const char* format) {
    return absl::ParseTime(format, to_absl(text), &parsed, nullptr);
  };
  // Abseil stops reading at a zero byte. RFC 3339 allows a space in place of the T.
  if (text.find('\0') != std::string_view::npos ||
      !(has_form("%E4Y-%m-%d%ET%H:%M:%E*S%Ez") || has_form("%E4Y-%m-%d %H:%M:%E*S%Ez"))) {
    throw BadInput("{} is not a time, such as 2027-01-31T09:00:00Z", quote(text));
  }
  // An offset can carry it to where format_time would not write RFC 3339.
  constexpr Time kFirst = std::chrono::sys_days(0y / 1 / 1);
  constexpr Time kEnd = std::chrono::sys_days(10000y / 1 / 1);
  const Time time(Duration(absl::ToUnixMillis(parsed)));
  if (time < kFirst || time >= kEnd) {
    throw BadInput("{} is outside the years 0 to 9999", quote(text));
  }
  return time;
}

Time parse_written_time(std::string_view text) {
  // YAML's forms of a timestamp, and the same without seconds. A space in a format matches any
  // number of spaces, or none.
  constexpr auto kFormats = std::to_array({"%E4Y-%m-%d%ET%H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S",
                                           "%E4Y-%m-%d%ET%H:%M", "%E4Y-%m-%d %H:%M"});
  absl::Time parsed;
  const auto has_form = [&](const std::string& format) {
    return absl::ParseTime(format, to_absl(text), &parsed, nullptr);
  };
  const auto has_form_in_any_zone = [&](const std::string& format) {
    return has_form(format + " %Ez") || has_form(format) || has_form(format + " UTC");
  };
  if (std::ranges::any_of(kFormats, has_form_in_any_zone) || has_form("%E4Y-%m-%d")) {
    return parse_time(absl::FormatTime(parsed, absl::UTCTimeZone()));  // It checks the year.
  }
  throw BadInput("{} is not a time, such as 2027-01-31 or 2027-01-31T09:00:00Z", quote(text));
}

std::string format_time(Time time) { return format_in_utc("%E4Y-%m-%dT%H:%M:%E6SZ", time); }

std::string format_seconds(Time time) { return format_in_utc("%E4Y-%m-%dT%H:%M:%SZ", time); }

Duration backoff(int earlier_failures, Duration first, Duration longest) {
  return std::min(first * (1 << std::clamp(earlier_failures, 0, 20)), longest);
}

}  // namespace weft
