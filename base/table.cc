#include "base/table.h"

#include <algorithm>

#include "base/text.h"

namespace weft {

std::string format_table(const std::vector<TableRow>& rows, std::size_t indent, std::size_t gap) {
  std::vector<std::size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], printable(row[i]).size());
    }
  }
  std::string out;
  for (const TableRow& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - cell.size() + gap, ' ');
    }
    out += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

std::string format_csv(const std::vector<TableRow>& rows) {
  std::string out;
  for (const TableRow& row : rows) {
    std::vector<std::string> cells;
    for (const std::string& each : row) {
      std::string& cell = cells.emplace_back(printable(each));
      if (trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
      if (cell.find_first_of(",\"") == std::string::npos) continue;
      for (std::size_t at = 0; (at = cell.find('"', at)) != std::string::npos; at += 2) {
        cell.insert(at, "\"");
      }
      cell = '"' + cell + '"';
    }
    out += join(cells, ",") + '\n';
  }
  return out;
}

}  // namespace weft
