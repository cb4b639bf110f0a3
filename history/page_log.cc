#include "history/page_log.h"

#include <algorithm>

#include "base/errors.h"
#include "history/timestamps.h"

namespace weft {
namespace {

constexpr std::size_t kSpareSlots = 8;
constexpr Duration kLongestOpen = 24h;
constexpr Duration kShortestLife = 1h;
// A ConfigMap holds 1 MiB.
constexpr std::size_t kMostCompressedBytes = 1'000'000;

}  // namespace

void PageLog::add_stored(Json config_map, int slot) {
  try {
    stored_[slot] = PageFormat::decode(config_map, slot);
  } catch (const BadInput& error) {
    unreadable_[slot] = error.what();
  }
}

std::vector<PageLog::Problem> PageLog::restore() {
  std::vector<StoredPage> newest_first;
  newest_first.reserve(stored_.size());
  for (auto& [slot, page] : std::exchange(stored_, {})) newest_first.push_back(std::move(page));
  std::ranges::sort(newest_first, std::greater(), &StoredPage::number);
  for (const StoredPage& stored : newest_first) {
    last_number_ = std::max(last_number_, stored.number);
    try {
      const ReadPage page = read_page(stored);
      for (const Record& record : page.records) history_.restore(record, stored.number);
      pages_.push_front({stored.slot, stored.number, page.opened, page.bytes});
    } catch (const BadInput& error) {
      unreadable_[stored.slot] = error.what();
    }
  }
  std::vector<Problem> problems;
  problems.reserve(unreadable_.size());
  for (const auto& [slot, text] : unreadable_) problems.push_back({slot, text});
  return problems;
}

bool PageLog::save(Time now, const Writes& writes) {
  history_.expire(now);
  if (is_open_page_saved_ && !open_records_.empty() &&
      now - pages_.back().opened > std::min(kLongestOpen, longest_life())) {
    open_records_.clear();
  }
  if (!write_changes(now, writes)) return false;
  for (std::size_t deleted = 0; deleted < kSpareSlots && should_delete_oldest(now); ++deleted) {
    const int slot = pages_.front().slot;
    history_.unsave(pages_.front().number);
    // If no slot is free, the page's records are stored nowhere until the next page is written.
    if (!write_changes(now, writes)) return false;
    const Result result = writes.remove(slot);
    if (result == Result::failed) return false;
    if (result == Result::unreadable) unreadable_.try_emplace(slot);
    pages_.pop_front();
  }
  return true;
}

bool PageLog::should_delete_oldest(Time now) const {
  if (pages_.size() <= (open_records_.empty() ? 0 : 1)) return false;
  std::size_t bytes = 0;
  for (const Page& page : pages_) bytes += page.bytes;
  const bool is_mostly_outdated = bytes > 2 * (history_.bytes() + page_bytes_);
  const bool is_short_of_slots = pages_.size() + unreadable_.size() + kSpareSlots > kHistorySlots;
  return is_mostly_outdated || is_short_of_slots || now - pages_.front().opened > longest_life();
}

Duration PageLog::longest_life() const {
  return std::max(history_.limits().max_age, kShortestLife);
}

// The records that change during a write wait for the next save, so that a save always ends.
bool PageLog::write_changes(Time now, const Writes& writes) {
  for (bool has_more = history_.has_unsaved() || !is_open_page_saved_; has_more;) {
    if (is_open_page_saved_ && (open_records_.empty() || pages_.back().bytes >= page_bytes_)) {
      open_records_.clear();
      const std::optional<int> slot = find_free_slot();
      if (!slot) return true;
      pages_.push_back({*slot, ++last_number_, now});
    }
    const StoredPage page = fill_open_page();
    has_more = history_.has_unsaved();
    const Result result = writes.write(page);
    if (result == Result::failed) return false;
    is_open_page_saved_ = true;
    if (result == Result::done) continue;
    abandon_open_page();
    has_more = history_.has_unsaved();
  }
  return true;
}

StoredPage PageLog::fill_open_page() {
  Page& page = pages_.back();
  while (history_.has_unsaved() && page.bytes < page_bytes_) {
    const auto& [id, entry] = history_.take_unsaved(page.number);
    std::string& bytes = open_records_[id];
    page.bytes = page.bytes + entry.bytes.size() - bytes.size();
    bytes = entry.bytes;
  }
  is_open_page_saved_ = false;
  while (true) {
    v1::HistoryPage content;
    for (const auto& [id, bytes] : open_records_) content.add_records(bytes);
    *content.mutable_opened() = to_timestamp(page.opened);
    std::string compressed = compress_page(content);
    if (compressed.size() <= kMostCompressedBytes) {
      return {page.slot, page.number, std::move(compressed)};
    }
    // Only the record of a gang of over 16,000 pods can be so large. It must not stop the others.
    const auto size = [](const auto& each) { return each.second.size(); };
    const auto largest = std::ranges::max_element(open_records_, {}, size);
    page.bytes -= largest->second.size();
    open_records_.erase(largest);
  }
}

void PageLog::abandon_open_page() {
  unreadable_.try_emplace(pages_.back().slot);
  history_.unsave(pages_.back().number);
  open_records_.clear();
  pages_.pop_back();
}

std::optional<int> PageLog::find_free_slot() const {
  for (int slot = 0; slot < kHistorySlots; ++slot) {
    if (!unreadable_.contains(slot) && std::ranges::count(pages_, slot, &Page::slot) == 0) {
      return slot;
    }
  }
  return std::nullopt;
}

}  // namespace weft
