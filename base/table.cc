#include "base/table.h"

#include <algorithm>
#include <array>

#include "base/csv.h"
#include "base/text.h"

namespace weft {
namespace {

// In characters, which for most scripts are columns.
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

bool starts_formula(std::string_view text) {
  // East Asian spreadsheets take the full-width signs too.
  constexpr auto kSigns =
      std::to_array<std::string_view>({"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"});
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(kSigns, [&](auto sign) { return text.starts_with(sign); });
}

// Where the decimal mark is a comma, a spreadsheet starts a new cell at each semicolon.
std::string as_csv_cell(std::string_view text) {
  const std::string shown = printable(text);
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(shown, ';')) {
    pieces.emplace_back(starts_formula(piece) ? "'" : "").append(piece);
  }
  return write_csv_cell(join(pieces, ";"));
}

}  // namespace

std::string format_table(const std::vector<TableRow>& rows, std::size_t indent, std::size_t gap) {
  std::vector<std::size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(printable(row[i])));
    }
  }
  std::string out;
  for (const TableRow& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - width_of(cell) + gap, ' ');
    }
    out += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

std::string format_csv(const std::vector<TableRow>& rows) {
  std::string out;
  for (const TableRow& row : rows) {
    std::vector<std::string> cells;
    std::ranges::transform(row, std::back_inserter(cells), as_csv_cell);
    out += join(cells, ",") + '\n';
  }
  return out;
}

}  // namespace weft
