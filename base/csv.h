// The syntax of CSV, as libcsv reads and writes it. What the cells mean is up to the caller.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct CsvRecord {
  std::vector<std::string> cells;  // Unquoted and trimmed. An empty line has none.
  std::size_t bytes = 0;           // Of the text, with the end of the record's last line.
  std::string fault;               // If not empty, what is wrong with the cell after `cells`.
};

// The first record of `text`, whose lines end with "\n".
CsvRecord read_csv_record(std::string_view text, char separator, std::size_t max_cells);

// In quotes, if it has a comma or a quote. `text` has no line break.
std::string write_csv_cell(std::string_view text);

}  // namespace weft
