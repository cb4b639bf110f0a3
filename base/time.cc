#include "base/time.h"

#include <algorithm>
#include <ctime>

#include "base/errors.h"
#include "base/text.h"

namespace weft {

Time parse_time(std::string_view text) {
  const std::string terminated(text);
  std::tm fields{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  Duration fraction{};
  if (rest != nullptr && *rest == '.') {
    ++rest;
    for (Duration place = 100ms; *rest >= '0' && *rest <= '9'; place /= 10) {
      fraction += place * (*rest++ - '0');
    }
  }
  if (rest != nullptr) rest = strptime(rest, "%z", &fields);
  // timegm would take February 30 for a day in March.
  const bool exists =
      (std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday).ok();
  if (rest == nullptr || rest != terminated.data() + terminated.size() || !exists) {
    throw BadInput("{} is not a time, such as 2027-01-31T09:00:00Z", quote(text));
  }
  const std::chrono::seconds offset(fields.tm_gmtoff);
  const Time time(std::chrono::seconds(timegm(&fields)) - offset + fraction);
  // An offset can carry it to where format_time would not write RFC 3339.
  const std::chrono::year year =
      std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(time)).year();
  if (year < 0y || year > 9999y) throw BadInput("{} is outside the years 0 to 9999", quote(text));
  return time;
}

std::string format_time(Time time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}000Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::string format_seconds(Time time) { return format_time(time).substr(0, 19) + 'Z'; }

Duration backoff(int earlier_failures, Duration first, Duration longest) {
  return std::min(first * (1 << std::clamp(earlier_failures, 0, 20)), longest);
}

}  // namespace weft
