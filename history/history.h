// The records of all the workloads that wait, run or have recently ended. It is bounded in size and
// age, does no I/O, and is not thread-safe.
//
// Records are kept serialized, which takes a quarter of the memory.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "history/record.h"

namespace weft {

// Pages are numbered in the order in which they were opened, from 1.
using PageNumber = std::int64_t;

class History {
 public:
  struct Limits {
    Duration max_age = std::chrono::days(30);
    // Past this, the namespace that has the most loses its oldest ended record.
    std::size_t ended_bytes = 8U << 20;
    // Past this, new workloads get no record. A sixth more is kept for the namespaces that have
    // little.
    std::size_t live_bytes = 32U << 20;
  };

  // A record, with what a search needs to know before it reads the record.
  struct Entry {
    std::string bytes;
    const std::string* ns = nullptr;
    Time submitted;
    Time ended = kNever;
    PageNumber page = 0;  // Where it was last saved. It is 0 if it has changed since.
    float gpus = 0;
    Record::State state = Record::STATE_UNSPECIFIED;
    bool was_evicted = false;

    Record read() const;
  };
  using Entries = std::unordered_map<std::string, Entry>;  // By id.

  History() = default;
  explicit History(Limits limits) : limits_(limits) {}
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  void apply(std::span<const PodReport> reports);
  // Drops the ended records that are past the limits.
  void expire(Time now);

  const Entries& entries() const { return entries_; }
  const Limits& limits() const { return limits_; }
  std::size_t bytes() const { return live_bytes_ + ended_bytes_; }
  // How many reports have found no room for a new record.
  std::int64_t count_unrecorded() const { return unrecorded_; }
  // What could not be read of the saved history.
  const std::vector<std::string>& gaps() const { return gaps_; }
  void note_gap(std::string text) { gaps_.push_back(std::move(text)); }

  // Adds a saved record, unless it has one with that id. So restore the newest page first.
  void restore(const Record& record, PageNumber page);
  bool has_unsaved() const { return !unsaved_.empty(); }
  // Returns one of the records that have changed. It counts as saved in that page from now on.
  const Entries::value_type& take_unsaved(PageNumber page);
  // Makes the records that were last saved in that page count as changed.
  void unsave(PageNumber page);

 private:
  struct Namespace {
    std::size_t live_bytes = 0;
    std::size_t ended_bytes = 0;
    std::set<std::pair<Time, const std::string*>> ended;  // The ids, by the time of the end.
    int records = 0;
  };
  using Editors = std::map<std::string, RecordEditor>;

  RecordEditor* open(const PodReport& report, Editors& editors);
  RecordEditor& open(const std::string& id, Editors& editors) const;
  RecordEditor* find_gang(const PodReport::Subject& pod, Editors& editors) const;
  bool has_room_for(const std::string& ns) const;
  void put(const Record& record, PageNumber page);
  void uncount(Entries::iterator entry);
  void drop_oldest(Namespace& ns);

  Limits limits_;
  Entries entries_;
  std::map<std::string, Namespace> namespaces_;
  std::set<std::string> unsaved_;  // The ids.
  // A lone pod's UID is the id of its record. These two lead to the ids of the gangs' records.
  std::unordered_map<std::string, std::string> members_;  // By the UID of a pod that has not ended.
  std::unordered_map<std::string, std::string> gangs_;    // The latest of each "NAMESPACE/NAME".
  std::size_t live_bytes_ = 0;
  std::size_t ended_bytes_ = 0;
  std::int64_t unrecorded_ = 0;
  std::vector<std::string> gaps_;
};

}  // namespace weft
