#include "base/csv.h"

#include <csv.h>
#include <fmt/core.h>

#include <memory>

#include "base/text.h"

namespace weft {
namespace {

// What libcsv's callbacks fill in.
struct CsvReading {
  std::size_t max_cells = 0;
  CsvRecord record;
  bool has_ended = false;
};

void add_cell(void* bytes, std::size_t size, void* context) {
  auto& [max_cells, record, has_ended] = *static_cast<CsvReading*>(context);
  if (record.cells.size() < max_cells) {
    record.cells.emplace_back(trim({static_cast<const char*>(bytes), size}));
  } else if (record.fault.empty()) {
    record.fault = fmt::format("the limit is {} columns", max_cells);
  }
}

void end_record(int /*terminator*/, void* context) {
  static_cast<CsvReading*>(context)->has_ended = true;
}

}  // namespace

CsvRecord read_csv_record(std::string_view text, char separator, std::size_t max_cells) {
  constexpr unsigned char kLenient = CSV_REPALL_NL;
  constexpr unsigned char kStrict = kLenient | CSV_STRICT | CSV_STRICT_FINI;
  constexpr std::size_t kStepBytes = 1024;
  csv_parser parser{};
  csv_init(&parser, kStrict);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, kStepBytes);

  CsvReading reading{.max_cells = max_cells};
  CsvRecord& record = reading.record;
  const auto feed = [&](std::string_view piece, unsigned char options) {
    csv_set_opts(&parser, options);
    const std::size_t taken =
        csv_parse(&parser, piece.data(), piece.size(), add_cell, end_record, &reading);
    record.bytes += taken;
    return taken == piece.size();
  };
  // libcsv cannot be stopped from a callback, so it is given at most one line at a time.
  while (record.bytes < text.size() && !reading.has_ended && record.fault.empty()) {
    std::string_view piece = text.substr(record.bytes, kStepBytes);
    if (const std::size_t end = piece.find('\n'); end != std::string_view::npos) {
      piece = piece.substr(0, end + 1);
    }
    // A quote inside an unquoted cell, as in `19" rack`, is text. Strict mode stops at it.
    if (!feed(piece, kStrict) && (text[record.bytes] != '"' || !feed("\"", kLenient))) {
      record.fault = "text follows its closing quote";
    }
  }
  if (!reading.has_ended && record.fault.empty()) {
    csv_set_opts(&parser, kStrict);
    if (csv_fini(&parser, add_cell, end_record, &reading) != 0) {
      record.fault = "its quote is never closed";
    }
  }
  return std::move(record);
}

std::string write_csv_cell(std::string_view text) {
  if (text.find_first_of(",\"") == std::string_view::npos) return std::string(text);
  std::string cell(2 * text.size() + 2, '\0');
  cell.resize(csv_write(cell.data(), cell.size(), text.data(), text.size()));
  return cell;
}

}  // namespace weft
