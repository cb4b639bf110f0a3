// Formatting of human-readable output.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/time.h"

namespace weft::cli {

// The values are the colour codes of 256-colour terminals.
enum class Colour : std::uint8_t {
  grey = 244,
  blue = 33,
  green = 34,
  yellow = 178,
  orange = 208,
  red = 160,
  purple = 129
};

// Colours the text, but only on a terminal and unless $NO_COLOR is set.
std::string paint(std::string_view text, Colour colour);
// Returns $COLUMNS, or else the terminal's width, or 100 if there is no terminal.
std::size_t screen_width();

// Escapes control characters and wraps between words. Lines after the first are indented.
std::string wrap(std::string_view text, std::size_t indent);
// Returns equivalent JSON in which terminal control characters are escaped.
std::string printable_json(std::string_view json);
// Formats a number with up to two decimals: "4", "0.43".
std::string format_number(double number);
// Formats an age as kubectl does: "45s", "12m", "3h5m", "2d4h".
std::string format_age(Duration age);
std::string or_dash(std::string_view text);

}  // namespace weft::cli
