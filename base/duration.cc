#include "base/duration.h"

#include <charconv>
#include <cmath>
#include <map>

#include "base/errors.h"
#include "base/text.h"

namespace weft {

Duration parse_duration(std::string_view text) {
  static const std::map<std::string, Duration> units = {{"ms", 1ms}, {"s", 1s},  {"m", 1min},
                                                        {"h", 1h},   {"d", 24h}, {"w", 7 * 24h}};
  constexpr double kTenYears = 10 * 365 * 24 * 3600e3;
  std::string_view rest = trim(text);
  if (rest == "0") return 0s;
  double total = 0;
  do {
    double amount = -1;
    rest = trim(
        {std::from_chars(rest.data(), rest.data() + rest.size(), amount, std::chars_format::fixed)
             .ptr,
         rest.data() + rest.size()});
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789. "));
    const auto unit = units.find(to_lower(name));
    if (unit == units.end() || !std::isfinite(amount) || amount < 0) {
      throw BadInput("{} is not a duration, such as 90s, 2m or 1h30m", quote(text));
    }
    total += amount * static_cast<double>(unit->second.count());
    rest = trim(rest.substr(name.size()));
  } while (!rest.empty());
  if (total > kTenYears) throw BadInput("{} is longer than the limit of ten years", quote(text));
  return Duration(std::llround(total));
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& [name, unit] : std::initializer_list<std::pair<std::string_view, Duration>>{
           {"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}) {
    if (duration >= unit) text += fmt::format("{}{}", duration / unit, name);
    duration %= unit;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace weft
