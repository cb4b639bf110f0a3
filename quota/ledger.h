// The record of who used what, by day. Rows are running totals on pages of bounded size, so saving
// a page twice counts nothing twice.
#pragma once

#include <chrono>
#include <compare>
#include <set>

#include "quota/accounts.h"

namespace weft {

struct LedgerKey {
  std::string queue;
  std::string ns;
  std::string cost_center;
  std::string model;

  auto operator<=>(const LedgerKey&) const = default;
};

struct LedgerRow {
  LedgerKey key;
  double guaranteed_gpu_hours = 0;
  double borrowed_gpu_hours = 0;
  double cost = 0;
  double kwh = 0;
};

struct PageId {
  std::chrono::sys_days day;  // In UTC.
  int number = 0;

  auto operator<=>(const PageId&) const = default;
};

// What is saved, or was.
struct LedgerCopy {
  Time as_of;
  std::map<PageId, std::vector<LedgerRow>> pages;
  std::set<PageId> unreadable;  // Never to be written over.
  RecentUse recent;
};

// GPUs in use, at the price and the power of one whole GPU.
struct Meter {
  LedgerKey key;
  std::int64_t gpu_parts = 0;
  double cost_per_hour = 0;
  double watts = 0;

  bool operator==(const Meter&) const = default;
};

class Ledger {
 public:
  static constexpr std::size_t kRowsPerPage = 1000;
  // Past this many in a day, new cost centers are recorded as one.
  static constexpr std::size_t kMaxRowsWithCostCenter = 20'000;

  // Before anything else.
  void restore(const LedgerCopy& copy);

  // For one queue, time must not go back.
  void start(const Meter& meter, Time now) { adjust(meter, 1, now); }
  void stop(const Meter& meter, Time now) { adjust(meter, -1, now); }
  void set_guarantee(const std::string& queue, std::int64_t gpu_parts, Time now);

  // The pages that changed since the last call.
  std::map<PageId, std::vector<LedgerRow>> take_changes(Time now);
  // Those of the days that can still change.
  std::map<PageId, std::vector<LedgerRow>> open_pages(Time now);

 private:
  struct Rate {
    LedgerKey key;
    double cost_per_hour;
    double watts;

    auto operator<=>(const Rate&) const = default;
  };
  struct Tab {
    Time since;
    std::int64_t guarantee = 0;
    std::map<Rate, std::int64_t> gpu_parts;
  };
  struct Day {
    std::map<int, std::vector<LedgerRow>> pages;
    std::map<LedgerKey, std::pair<int, std::size_t>> places;
    int open_page = 0;
  };

  void adjust(const Meter& meter, std::int64_t sign, Time now);
  void accrue(Tab& tab, Time now);
  LedgerRow& row(std::chrono::sys_days date, LedgerKey key);

  std::map<std::string, Tab> tabs_;  // By queue.
  std::map<std::chrono::sys_days, Day> days_;
  std::set<PageId> changed_;
};

}  // namespace weft
