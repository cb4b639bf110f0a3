// Reads a CSV table row by row, as saved by a program or a spreadsheet. Columns are found by name.
// Every error is a BadInput that names the line, and the column if there is one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "base/time.h"

namespace weft::sim {

class Csv {
 public:
  static constexpr std::size_t kMaxBytes = 64U << 20;
  static constexpr std::size_t kMaxColumns = 256;
  static constexpr std::size_t kMaxCellBytes = 1024;
  static constexpr std::int64_t kMaxSeconds = 10'000'000'000;

  using Column = std::optional<std::size_t>;

  // The header is the first line that has two of the `known` names, which must outlive this.
  // `expected` describes a header, for a file that has none.
  Csv(std::string_view text, std::span<const std::string_view> known, std::string_view expected);

  // In lower case. Empty for a column with no name.
  const std::vector<std::string>& header() const { return header_; }
  bool is_known(std::size_t column) const;
  Column find_exactly(std::string_view name) const;
  // Throws if the header has only a misspelling of `name`, which would otherwise be ignored.
  Column find(std::string_view name) const;
  // The same for a column that only weft defines. Other people's traces have columns such as "node"
  // and "users" for their own purposes, so a short word that resembles `name` only adds a note.
  Column find_extension(std::string_view name, std::vector<std::string>& notes) const;
  std::size_t require(std::string_view name) const;

  // Moves to the next row that holds data. False at the end.
  bool next();

  // These return empty text or nullopt for an empty cell or an absent column.
  std::string_view text(Column column) const;
  std::optional<std::int64_t> integer(Column column, std::int64_t least, std::int64_t most) const;
  std::optional<Duration> seconds(Column column) const;
  // Throws if the cell is empty. Returns `column`.
  Column filled(Column column) const;

  // Counts the bytes that the caller copies from a row, such as a name copied to each pod of a
  // gang. Throws if the total is over the limit.
  void count_copies(std::size_t bytes);

  [[noreturn]] void refuse(Column column, std::string_view complaint) const;

  // Runs `read`, and adds the line and the column to the message of any refusal.
  template <typename Read>
  auto in_column(Column column, const Read& read) const {
    try {
      return read();
    } catch (const BadInput& error) {
      refuse(column, error.what());
    }
  }

 private:
  Column find_resembling(std::string_view name) const;
  bool find_header();
  void read_record();
  double number(std::size_t column, bool is_whole) const;

  std::string text_;
  std::span<const std::string_view> known_;
  char separator_ = ',';
  std::size_t copied_bytes_ = 0;
  std::size_t at_ = 0;
  std::size_t line_ = 0;  // On which the current record starts.
  std::size_t next_line_ = 1;
  std::vector<std::string> header_;
  std::vector<std::string> cells_;
};

}  // namespace weft::sim
