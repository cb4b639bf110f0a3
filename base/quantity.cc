#include "base/quantity.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

// A number is kept as its decimal digits, so that no step loses precision or overflows.
struct Decimal {
  std::string digits;
  std::int64_t power_of_ten = 0;

  void multiply(int factor) {
    int carry = 0;
    for (std::size_t i = digits.size(); i-- > 0;) {
      carry += (digits[i] - '0') * factor;
      digits[i] = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    digits.insert(0, std::to_string(carry));
  }

  std::int64_t rounded_up() const {
    const std::size_t first = digits.find_first_not_of('0');
    if (first == std::string::npos) return 0;
    std::string significant = digits.substr(first);
    const std::int64_t whole_digits = std::ssize(significant) + power_of_ten;
    if (whole_digits <= 0) return 1;
    if (whole_digits > 19) return kLargest;
    const auto length = static_cast<std::size_t>(whole_digits);
    const bool has_fraction = significant.find_first_not_of('0', length) != std::string::npos;
    significant.resize(length, '0');
    const std::int64_t whole = parse_integer(significant).value_or(kLargest);
    return has_fraction && whole < kLargest ? whole + 1 : whole;
  }
};

bool apply_suffix(Decimal& number, std::string_view suffix) {
  constexpr std::string_view kBinary = "KMGTPE";
  constexpr std::string_view kDecimal = "num kMGTPE";
  if (suffix.empty()) return true;
  if (suffix.size() == 2 && suffix[1] == 'i' && kBinary.find(suffix[0]) < kBinary.size()) {
    for (std::size_t i = 0; i <= kBinary.find(suffix[0]); ++i) number.multiply(1024);
    return true;
  }
  if (suffix.size() == 1 && suffix[0] != ' ' && kDecimal.find(suffix[0]) < kDecimal.size()) {
    number.power_of_ten += 3 * static_cast<std::int64_t>(kDecimal.find(suffix[0])) - 9;
    return true;
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return false;
  const auto exponent = parse_integer(suffix.substr(suffix.substr(1).starts_with('+') ? 2 : 1));
  number.power_of_ten += std::clamp<std::int64_t>(exponent.value_or(0), -100'000, 100'000);
  return exponent.has_value();
}

std::int64_t parse_scaled(std::string_view text, int power_of_ten) {
  std::string_view rest = text;
  const auto take_digits = [&rest] {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(digits.size());
    return digits;
  };
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  Decimal number{std::string(take_digits()), power_of_ten};
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    const std::string_view fraction = take_digits();
    number.digits += fraction;
    number.power_of_ten -= std::ssize(fraction);
  }
  if (number.digits.empty() || !apply_suffix(number, rest)) {
    throw BadInput("{} is not a quantity, such as 2, 500m or 16Gi", quote(text));
  }
  return negative ? -number.rounded_up() : number.rounded_up();
}

}  // namespace

std::int64_t parse_quantity(std::string_view text) { return parse_scaled(text, 0); }
std::int64_t parse_milli_quantity(std::string_view text) { return parse_scaled(text, 3); }

std::string format_milli_quantity(std::int64_t thousandths) {
  if (thousandths % 1000 != 0) return fmt::format("{}m", thousandths);
  std::int64_t amount = thousandths / 1000;
  std::string_view suffix;
  for (const std::string_view next : {"Ki", "Mi", "Gi", "Ti"}) {
    if (amount == 0 || amount % 1024 != 0) break;
    amount /= 1024;
    suffix = next;
  }
  return fmt::format("{}{}", amount, suffix);
}

std::string format_bytes(std::int64_t bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits.at(unit));
}

}  // namespace weft
