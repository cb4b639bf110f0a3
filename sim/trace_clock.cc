#include "sim/trace_clock.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace weft::sim {
namespace {

// No number has these, or a minus sign that follows a digit.
bool looks_like_a_date(std::string_view cell) {
  const std::size_t dash = cell.find('-', 1);
  return cell.find_first_of(":/") != std::string_view::npos || std::ranges::count(cell, '.') > 1 ||
         (dash != std::string_view::npos && cell[dash - 1] != 'e' && cell[dash - 1] != 'E');
}

}  // namespace

std::optional<Duration> TraceClock::read(Csv::Column column) {
  std::string cell(csv_.text(column));
  if (cell.empty()) return std::nullopt;
  const bool is_date = looks_like_a_date(cell);
  if (is_date != has_dates_.value_or(is_date)) {
    csv_.refuse(column, fmt::format("{} is not {}, as the earlier times are", quote(cell),
                                    is_date ? "a number of seconds" : "a date"));
  }
  has_dates_ = is_date;
  if (!is_date) return csv_.seconds(column);

  constexpr std::size_t kYearDigits = 4;
  if (cell.find_first_not_of("0123456789") != kYearDigits) {
    csv_.refuse(column, fmt::format("{} does not begin with the year; write it as "
                                    "2027-01-31T09:00:00Z, or in seconds",
                                    quote(cell)));
  }
  std::ranges::replace(cell, '/', '-');
  const Duration since_1970 =
      csv_.in_column(column, [&] { return parse_written_time(cell); }).time_since_epoch();
  if (since_1970 < 0s || since_1970 > std::chrono::seconds(Csv::kMaxSeconds)) {
    csv_.refuse(column, quote(cell) + " is outside the years 1970 to 2285");
  }
  return since_1970;
}

void TraceClock::finish(Scenario& scenario) const {
  if (has_dates_ != true || scenario.jobs.empty()) return;
  const Duration zero = std::ranges::min_element(scenario.jobs, {}, &Job::submitted)->submitted;
  scenario.epoch = Time(zero);
  if (scenario.recorded_until) *scenario.recorded_until -= zero;
  for (Job& job : scenario.jobs) {
    job.submitted -= zero;
    for (Member& member : job.members) {
      member.stays_until = std::max(member.stays_until - zero, Duration());
      if (member.deleted_at != kForEver) member.deleted_at -= zero;
    }
  }
}

}  // namespace weft::sim
