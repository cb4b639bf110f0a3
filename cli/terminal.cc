#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/process.h"
#include "base/text.h"

namespace weft::cli {
namespace {

constexpr std::size_t kNarrowestText = 30;

}  // namespace

std::string paint(std::string_view text, Colour colour) {
  static const bool wanted = isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() &&
                             environment("TERM") != "dumb";
  return wanted ? fmt::format("\x1b[38;5;{}m{}\x1b[0m", static_cast<int>(colour), text)
                : std::string(text);
}

std::size_t screen_width() {
  if (const auto columns = parse_integer(environment("COLUMNS")); columns > 0) {
    return static_cast<std::size_t>(*columns);
  }
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

std::string wrap(std::string_view text, std::size_t indent) {
  const std::string plain = printable(text);
  const std::size_t width = std::max(screen_width(), indent + kNarrowestText);
  std::string out;
  std::size_t column = indent;
  for (const std::string_view word : split(plain, ' ')) {
    if (!out.empty()) {
      const bool breaks = column + 1 + word.size() > width;
      out += breaks ? '\n' + std::string(indent, ' ') : " ";
      column = breaks ? indent : column + 1;
    }
    out += word;
    column += word.size();
  }
  return out;
}

std::string printable_json(std::string_view json) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(json, '\n')) {
    // DEL is the only character that `printable` escapes differently from JSON.
    std::vector<std::string> pieces;
    for (const std::string_view piece : split(line, '\x7F')) pieces.push_back(printable(piece));
    lines.push_back(join(pieces, "\\u007f"));
  }
  return join(lines, "\n");
}

std::string format_number(double number) {
  std::string text = fmt::format("{:.2f}", number);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string format_age(Duration age) {
  Duration unit = age < 10min ? Duration(1s) : 1min;
  if (age >= 8h) unit = 1h;
  return age < 1s ? "0s" : format_duration(age / unit * unit);
}

std::string or_dash(std::string_view text) { return text.empty() ? "-" : std::string(text); }

}  // namespace weft::cli
