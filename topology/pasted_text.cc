#include "topology/pasted_text.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/csv.h"
#include "base/text.h"

namespace weft {
namespace {

// The length of the terminal code that `text` starts with, or 0. On its way the escape character
// is often spelled out, replaced or lost, which leaves the likes of "^[[4m" and "[4m".
std::size_t terminal_code_length(std::string_view text) {
  constexpr auto kEscapes =
      std::to_array<std::string_view>({"\x1b[", "^[[", "\\e[", "\\033[", "\\x1b[", "\\u001b[",
                                       "ESC[", "\uFFFD[", "\u241B[", "?[", "["});
  for (const std::string_view escape : kEscapes) {
    if (!text.starts_with(escape)) continue;
    const std::size_t last = text.find_first_not_of("0123456789;?", escape.size());
    const bool intact = escape.front() == '\x1b';
    if (last < text.size() && (intact || (text[last] == 'm' && last > escape.size()))) {
      return last + 1;
    }
  }
  return 0;
}

std::vector<PastedWord> read_words(std::string_view line) {
  std::vector<PastedWord> words;
  PastedWord word;
  const auto end_word = [&] {
    if (!word.text.empty()) words.push_back(std::exchange(word, {}));
  };
  for (std::size_t column = 0; !line.empty();) {
    if (const std::size_t length = terminal_code_length(line)) {
      line.remove_prefix(length);
      continue;
    }
    const char c = line.front();
    line.remove_prefix(1);
    if (c == '\t') {
      end_word();
      ++word.tabs_before;
    } else if (c == ' ' || c == '|' || c == '`') {
      if (!word.text.ends_with(',')) end_word();  // "0-3, 8-11" is one list.
    } else {
      if (word.text.empty()) word.column = column;
      word.text += c;
    }
    column += c == '\t' ? 8 - column % 8 : 1;
  }
  end_word();
  return words;
}

constexpr std::size_t kMaxCells = 1024;  // More than the most GPUs and NICs of a node.

// The character between the cells of a matrix that a spreadsheet saved.
std::optional<char> find_cell_separator(std::string_view text) {
  constexpr std::string_view kTitle = "cpu affinity";
  const std::string lower = to_lower(text);
  const std::size_t title = lower.find(kTitle);
  if (title == std::string::npos) return std::nullopt;
  std::string_view header = std::string_view(lower).substr(0, lower.find('\n', title));
  header.remove_prefix(header.rfind('\n') + 1);
  // Tabs with no quotes are what nvidia-smi itself prints.
  const bool has_quotes = header.find('"') != std::string_view::npos;
  for (const char separator : std::string_view(has_quotes ? ",;\t" : ",;")) {
    const std::vector<std::string> cells = read_csv_record(header, separator, kMaxCells).cells;
    const auto is_title = [&](const std::string& cell) { return cell.starts_with(kTitle); };
    if (cells.size() > 1 && std::ranges::any_of(cells, is_title)) return separator;
  }
  return std::nullopt;
}

// A line that is not CSV, such as a title with a stray quote, stays as it is.
std::string with_tabs(std::string_view row, char separator) {
  const CsvRecord record = read_csv_record(row, separator, kMaxCells);
  return record.fault.empty() ? join(record.cells, "\t") : std::string(row);
}

}  // namespace

std::vector<PastedLine> read_pasted_lines(std::string_view text) {
  std::vector<PastedLine> lines;
  const std::optional<char> separator = find_cell_separator(text);
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find_first_not_of(" \t|-:+=>") == std::string_view::npos) continue;
    auto words = separator ? read_words(with_tabs(line, *separator)) : read_words(line);
    if (!words.empty()) lines.push_back({number, std::move(words)});
  }
  return lines;
}

}  // namespace weft
