// The history's pages as ConfigMaps. Each has one of a fixed number of names, which is its slot.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "codec/offline/objects.h"
#include "history/history.h"

namespace weft {

inline constexpr int kHistorySlots = 64;

// A page as its ConfigMap has it, still compressed.
struct StoredPage {
  int slot = 0;
  PageNumber number = 0;
  std::string compressed;
};

struct ReadPage {
  Time opened;
  std::size_t bytes = 0;  // Of its records, uncompressed.
  std::vector<Record> records;
};

class PageFormat {
 public:
  explicit PageFormat(Installation weft) : weft_(std::move(weft)) {}

  std::string name_of(int slot) const;
  std::optional<int> slot_named(std::string_view name) const;

  // Returns the ConfigMap's JSON.
  std::string encode(const StoredPage& page) const;
  // Throws BadInput.
  static StoredPage decode(Json config_map, int slot);

 private:
  Installation weft_;
};

std::string compress_page(const v1::HistoryPage& page);
// Throws BadInput, unless every record is whole.
ReadPage read_page(const StoredPage& page);

}  // namespace weft
