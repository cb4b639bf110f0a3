// Keeps the stored pages in step with the history. Its caller does the I/O.
//
// The pages are a log. Changed records are added to the newest page, which is the only one that is
// ever written again. Only the oldest page is ever deleted, after its current records have been
// added anew. So an outdated copy of a record never outlasts the copy that replaced it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "history/page_format.h"

namespace weft {

class PageLog {
 public:
  // Of records, before compression. A page ends with the record that passes this.
  static constexpr std::size_t kPageBytes = 896U << 10;

  // Why a ConfigMap cannot be read. Its slot is never used.
  struct Problem {
    int slot = 0;
    std::string text;
  };

  // With `unreadable`, the slot holds something that must be neither overwritten nor deleted.
  enum class Result : std::uint8_t { done, failed, unreadable };
  struct Writes {
    std::function<Result(const StoredPage&)> write;
    std::function<Result(int slot)> remove;
  };

  explicit PageLog(History& history, std::size_t page_bytes = kPageBytes)
      : history_(history), page_bytes_(page_bytes) {}

  // Call `add_stored` with each ConfigMap that has a slot's name, and then `restore`.
  void add_stored(Json config_map, int slot);
  std::vector<Problem> restore();

  // Drops the expired records, writes the changed ones, and deletes some old pages. It stops at the
  // first failure, and then returns false. The history may be given reports during `writes`' calls.
  bool save(Time now, const Writes& writes);

 private:
  struct Page {
    int slot = 0;
    PageNumber number = 0;
    Time opened;
    std::size_t bytes = 0;
  };

  bool write_changes(Time now, const Writes& writes);
  StoredPage fill_open_page();
  bool should_delete_oldest(Time now) const;
  void abandon_open_page();
  Duration longest_life() const;
  std::optional<int> find_free_slot() const;

  History& history_;
  const std::size_t page_bytes_;
  std::map<int, StoredPage> stored_;  // By slot, until `restore`.
  std::map<int, std::string> unreadable_;
  std::deque<Page> pages_;  // The oldest first.
  PageNumber last_number_ = 0;
  // The records of the newest page by id, for as long as that page takes more.
  std::map<std::string, std::string> open_records_;
  bool is_open_page_saved_ = true;
};

}  // namespace weft
