// Reads the usage ledger at the start of a term, saves its changes every 20 s and at the end, and
// deletes the pages that are older than the retention period.
#pragma once

#include <optional>
#include <thread>

#include "codec/offline/objects.h"
#include "codec/stored/ledger.h"
#include "server/loop.h"
#include "server/sync/config_map_store.h"

namespace weft {

class LedgerStore {
 public:
  static constexpr Duration kSavePeriod = 20s;
  static constexpr std::chrono::days kKeptFor{400};

  // `restored` is called once the saved ledger has been posted to the scheduler.
  LedgerStore(kube::Client& client, Loop& loop, Metrics& metrics, const Installation& names,
              std::function<void()> restored);

 private:
  void run(const std::stop_token& stop);
  bool restore(const std::stop_token& stop);
  void save(const std::stop_token& stop, Duration timeout);
  void remove_old_pages(const std::stop_token& stop);

  const ConfigMapStore store_;
  Loop& loop_;
  const LedgerFormat format_;
  const std::function<void()> restored_;
  std::map<std::string, std::string> unsaved_;  // By name.
  std::set<std::pair<std::chrono::sys_days, std::string>> pages_;
  std::jthread thread_;
};

}  // namespace weft
