// Owns the history during a leader's term. It reads the saved pages, applies the scheduler's
// reports, and saves the changes. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>

#include "history/page_log.h"
#include "server/loop.h"
#include "server/sync/config_map_store.h"

namespace weft {

class HistoryStore {
 public:
  // With one failed save, a kill still loses at most 30 s.
  static constexpr Duration kSavePeriod = 14s;

  HistoryStore(kube::Client& client, Loop& loop, Metrics& metrics, const Installation& names,
               Duration max_age);

  // One thread calls these two, in this order. The first returns false only if it is stopped, and
  // the second saves once more when it is.
  bool restore(const std::stop_token& stop);
  void run(const std::stop_token& stop);

  // Applies all that the scheduler has reported so far. It waits for the loop.
  void catch_up();
  void read(const std::function<void(const History&)>& look) const;

 private:
  void save(Duration timeout, const std::stop_token& stop);
  // Calls `change`, unless the slot's ConfigMap exists and cannot be read.
  PageLog::Result change_slot(int slot, const std::function<bool()>& change, Duration timeout,
                              const std::stop_token& stop) const;
  void warn_of_unreadable(int slot, const std::string& error) const;

  kube::Client& client_;
  Loop& loop_;
  Metrics& metrics_;
  const ConfigMapStore store_;
  const PageFormat format_;
  std::int64_t unrecorded_ = 0;  // As of the last warning.
  std::atomic<bool> has_new_eviction_ = false;
  std::mutex in_order_;       // Held while reports are taken and applied.
  mutable std::mutex mutex_;  // Guards `history_`, and is never held during a wait.
  History history_;
  PageLog log_{history_};
};

}  // namespace weft
