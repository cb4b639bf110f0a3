#pragma once

#include <string>
#include <vector>

namespace weft {

using TableRow = std::vector<std::string>;

// Left-aligned columns, as kubectl prints them. Control characters in cells are spelled out.
std::string format_table(const std::vector<TableRow>& rows, std::size_t indent = 0,
                         std::size_t gap = 3);

// RFC 4180. Text that a spreadsheet would take for a formula gets an apostrophe before it.
std::string format_csv(const std::vector<TableRow>& rows);

}  // namespace weft
