// Output for people.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/time.h"

namespace weft::cli {

// As 256-colour terminals number them.
enum class Colour : std::uint8_t {
  grey = 244,
  blue = 33,
  green = 34,
  yellow = 178,
  orange = 208,
  red = 160,
  purple = 129
};

// Only on a terminal, and not under $NO_COLOR.
std::string paint(std::string_view text, Colour colour);
// Of the terminal, or 100.
std::size_t screen_width();

// Printable, and broken between words. Lines after the first are indented.
std::string wrap(std::string_view text, std::size_t indent);
// The same JSON, with escapes for the characters that a terminal would obey.
std::string printable_json(std::string_view json);
// "4", "0.43".
std::string format_number(double number);
// As kubectl gives an age: "45s", "12m", "3h5m", "2d4h".
std::string format_age(Duration age);
std::string or_dash(std::string_view text);

}  // namespace weft::cli
