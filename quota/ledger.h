// The daily record of GPU usage. Rows are running totals, stored on pages of bounded size, so
// saving a page twice does not count any usage twice.
#pragma once

#include <chrono>
#include <compare>
#include <set>

#include "quota/accounts.h"
#include "quota/daily_use.h"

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
  double bypassing_gpu_hours = 0;  // Of other schedulers' pods. No other figure includes them.
  // The agents measure these. The idle hours are a part of the guaranteed and the borrowed ones.
  double idle_gpu_hours = 0;
  double measured_kwh = 0;
};

struct PageId {
  std::chrono::sys_days day;  // In UTC.
  int number = 0;

  auto operator<=>(const PageId&) const = default;
};

// The ledger's persisted form, for saving or restoring.
struct LedgerCopy {
  Time as_of;
  std::map<PageId, std::vector<LedgerRow>> pages;
  // Stored pages that could not be parsed. They must never be overwritten.
  std::set<PageId> unreadable;
  RecentUse recent;
  // The sums of pages that are not in `pages`, for the budgets. They are not saved.
  std::map<PageId, HoursByQueue> totals;

  // Replaces the pages before that day with their sums.
  void sum_pages_before(std::chrono::sys_days day);
  DailyUse daily_use() const;
};

// An amount of GPUs in use. The price and the power are those of one whole GPU.
struct Meter {
  LedgerKey key;
  std::int64_t gpu_parts = 0;
  double cost_per_hour = 0;
  double watts = 0;
  Dimensions models = 0;
  bool is_scavenger = false;  // No guarantee covers scavenger work.
  bool is_bypassing = false;  // Another scheduler placed the pod, so it is recorded and not billed.

  bool operator==(const Meter&) const = default;
};

class Ledger {
 public:
  static constexpr std::size_t kRowsPerPage = 1000;
  // Once a day has this many rows, new cost centers are recorded together as "(others)".
  static constexpr std::size_t kMaxRowsWithCostCenter = 20'000;

  // Must be called before any other method.
  void restore(const LedgerCopy& copy);

  // For any one queue, `now` must never decrease between calls.
  void start(const Meter& meter, Time now) { adjust(meter, 1, now); }
  void stop(const Meter& meter, Time now) { adjust(meter, -1, now); }
  void set_guarantee(const std::string& queue, Bounds guarantee, Time now);
  // Enters what an agent has measured for a pod, under the day of `now`.
  void record_measured(const Meter& meter, Duration idle_time, std::int64_t joules, Time now);

  // The pages that changed since the last call.
  std::map<PageId, std::vector<LedgerRow>> take_changes(Time now);
  // The pages of the days that can still change.
  std::map<PageId, std::vector<LedgerRow>> open_pages(Time now);

  // These three cover the last `kDaysOfUseKept` days, and only the queue's own pods.
  double gpu_hours_since(const std::string& queue, std::chrono::sys_days first, Time now) const;
  double gpus_in_use(const std::string& queue) const;
  DailyUse daily_use(Time now) const;

 private:
  struct Rate {
    LedgerKey key;
    double cost_per_hour;
    double watts;
    Dimensions models;
    bool is_scavenger;
    bool is_bypassing;

    auto operator<=>(const Rate&) const = default;
  };
  struct QueueUsage {
    Time since;
    Bounds guarantee = Bounds(kFirstModel);
    std::map<Rate, std::int64_t> gpu_parts;
  };
  struct Day {
    std::map<int, std::vector<LedgerRow>> pages;
    std::map<LedgerKey, std::pair<int, std::size_t>> places;
    int open_page = 0;
  };

  void adjust(const Meter& meter, std::int64_t sign, Time now);
  void accrue(QueueUsage& usage, Time now);
  LedgerRow& row(std::chrono::sys_days date, LedgerKey key);

  std::map<std::string, QueueUsage> usage_by_queue_;  // Keyed by queue name.
  std::map<std::chrono::sys_days, Day> days_;
  std::set<PageId> changed_;
  DailyUse daily_use_;
};

}  // namespace weft
