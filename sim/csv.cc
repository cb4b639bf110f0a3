#include "sim/csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/csv.h"
#include "base/errors.h"
#include "base/text.h"

namespace weft::sim {
namespace {

constexpr std::size_t kMaxLinesAboveHeader = 100;
constexpr std::size_t kMaxHeaderBytes = 16U << 10;

// "Num GPU" and "num-gpu" are both "num_gpu".
std::string as_key(std::string_view name) {
  std::string key = to_lower(trim(name));
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
  return key;
}

}  // namespace

Csv::Csv(std::string_view text, std::span<const std::string_view> known, std::string_view expected)
    : known_(known) {
  if (text.size() > kMaxBytes) throw BadInput("it is over the limit of 64 MiB for CSV");
  text_ = normalize_text(text);
  if (trim(text_).empty()) throw BadInput("it is empty");
  if (!find_header()) {
    throw BadInput("line 1: found no header, with commas, semicolons or tabs; expected {}",
                   expected);
  }
  read_record();
  for (const std::string& cell : cells_) {
    // pandas gives its index column this name after the table is saved and read again.
    header_.push_back(cell.starts_with("Unnamed: ") ? "" : to_lower(cell));
    const std::string key = as_key(header_.back());
    if (!key.empty() && std::ranges::count(header_, key, as_key) > 1) {
      refuse(header_.size() - 1, "the header has it twice");
    }
  }
}

// Each line is read on its own, since a title may have a quote that is never closed.
bool Csv::find_header() {
  for (; at_ < text_.size() && next_line_ <= kMaxLinesAboveHeader; ++next_line_) {
    const std::size_t end = std::min(text_.find('\n', at_), text_.size());
    const auto line = std::string_view(text_).substr(at_, std::min(end - at_, kMaxHeaderBytes));
    for (const char separator : {',', ';', '\t'}) {
      const auto names = std::ranges::count_if(
          read_csv_record(line, separator, kMaxHeaderBytes).cells,
          [&](std::string_view cell) { return std::ranges::count(known_, as_key(cell)) > 0; });
      separator_ = separator;
      if (names >= 2) return true;
    }
    at_ = end + 1;
  }
  return false;
}

bool Csv::is_known(std::size_t column) const {
  return std::ranges::count(known_, as_key(header_[column])) > 0;
}

Csv::Column Csv::find_exactly(std::string_view name) const {
  const auto found = std::ranges::find(header_, name, as_key);
  if (found == header_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - header_.begin());
}

Csv::Column Csv::find_resembling(std::string_view name) const {
  for (std::size_t column = 0; column < header_.size(); ++column) {
    const std::string key = as_key(header_[column]);
    if (!is_known(column) && (nearest_word(key, {&name, 1}) || name.starts_with(key + '_'))) {
      return column;
    }
  }
  return std::nullopt;
}

Csv::Column Csv::find(std::string_view name) const {
  if (const Column column = find_exactly(name)) return column;
  if (const Column column = find_resembling(name)) {
    refuse(column, fmt::format("unknown column; did you mean {}?", quote(name)));
  }
  return std::nullopt;
}

Csv::Column Csv::find_extension(std::string_view name, std::vector<std::string>& notes) const {
  constexpr std::size_t kLongestShortWord = 9;
  const Column other = find_exactly(name) ? std::nullopt : find_resembling(name);
  if (!other || header_[*other].size() > kLongestShortWord) return find(name);
  notes.push_back(fmt::format("The column {} is ignored. Rename it if it is meant as {}.",
                              quote(header_[*other]), quote(name)));
  return std::nullopt;
}

std::size_t Csv::require(std::string_view name) const {
  const Column column = find(name);
  if (!column) refuse({}, fmt::format("the header lacks the column {}", quote(name)));
  return *column;
}

bool Csv::next() {
  const auto is_empty = [](const std::string& cell) { return cell.empty(); };
  while (at_ < text_.size()) {
    read_record();
    if (std::ranges::all_of(cells_, is_empty)) continue;
    const std::string first = to_lower(cells_.front());
    const bool is_comment =
        cells_.size() < header_.size() && (first.starts_with('#') || first == "```");
    if (first == "total" || first == "grand total") {
      refuse(0, "this looks like a row of totals; delete it, or change the name");
    }
    // Concatenated files repeat the header between their rows.
    if (is_comment || std::ranges::equal(cells_, header_, equal_ignoring_case)) continue;
    while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
    while (cells_.size() < header_.size() && header_[cells_.size()].empty()) cells_.emplace_back();
    if (cells_.size() == header_.size()) return true;
    refuse(std::min(cells_.size(), header_.size()),
           fmt::format("the row has {}, and the header has {}",
                       count_of(std::ssize(cells_), "cell"), header_.size()));
  }
  return false;
}

void Csv::read_record() {
  const std::string_view rest = std::string_view(text_).substr(at_);
  CsvRecord record = read_csv_record(rest, separator_, kMaxColumns);
  line_ = next_line_;
  next_line_ += static_cast<std::size_t>(std::ranges::count(rest.substr(0, record.bytes), '\n'));
  at_ += record.bytes;
  cells_ = std::move(record.cells);
  for (std::size_t column = 0; column < cells_.size(); ++column) {
    if (cells_[column].size() > kMaxCellBytes) refuse(column, "the limit is 1,024 bytes a cell");
  }
  if (!record.fault.empty()) refuse(cells_.size(), record.fault);
}

std::string_view Csv::text(Column column) const {
  return column ? cells_[*column] : std::string_view();
}

Csv::Column Csv::filled(Column column) const {
  if (column && text(column).empty()) refuse(column, "it is empty");
  return column;
}

// Also accepts floating-point forms: "8.0", "1e+05", and "0,5" if the separator is not a comma.
double Csv::number(std::size_t column, bool is_whole) const {
  std::string digits = cells_[column];
  const std::size_t mark = digits.find_first_of(".,");
  if (mark != std::string::npos) {
    const bool is_comma = digits[mark] == ',';
    const bool may_group = mark + 4 == digits.size() && mark <= 3 && digits[0] != '0';
    if (may_group && (is_comma || is_whole || separator_ == ';')) {
      refuse(column, quote(digits) + " is ambiguous; write it with no separator of thousands");
    }
    if (separator_ != ',') digits[mark] = '.';
  }
  double value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    refuse(column, quote(text(column)) + " is not a plain number");
  }
  return value;
}

std::optional<std::int64_t> Csv::integer(Column column, std::int64_t least,
                                         std::int64_t most) const {
  if (text(column).empty()) return std::nullopt;
  const double value = number(*column, /*is_whole=*/true);
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    refuse(column,
           fmt::format("{} is not a whole number from {} to {}", quote(text(column)), least, most));
  }
  return static_cast<std::int64_t>(value);
}

std::optional<Duration> Csv::seconds(Column column) const {
  if (text(column).empty()) return std::nullopt;
  const double value = number(*column, /*is_whole=*/false);
  if (value < 0 || value > static_cast<double>(kMaxSeconds)) {
    refuse(column, fmt::format("{} is not a number of seconds from 0 to {}", quote(text(column)),
                               kMaxSeconds));
  }
  // Round up, so that no job starts before it arrives. The 0.01 absorbs floating-point error.
  return Duration(static_cast<std::int64_t>(std::ceil(value * 1000 - 0.01)));
}

void Csv::count_copies(std::size_t bytes) {
  copied_bytes_ += bytes;
  if (copied_bytes_ > kMaxBytes) {
    refuse({}, "once copied to each pod or node, the names are over the limit of 64 MiB");
  }
}

void Csv::refuse(Column column, std::string_view complaint) const {
  if (!column) throw BadInput("line {}: {}", line_, complaint);
  const bool is_named = *column < header_.size() && !header_[*column].empty();
  throw BadInput("line {}, column {}{}: {}", line_, *column + 1,
                 is_named ? " (" + printable(clip(header_[*column], 64)) + ')' : "", complaint);
}

}  // namespace weft::sim
