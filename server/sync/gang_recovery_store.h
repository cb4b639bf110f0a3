// Restores the previous leader's GangRecovery, which holds the reservations for gang members, and
// saves the current one whenever it changes.
#pragma once

#include <thread>

#include "codec/offline/objects.h"
#include "server/loop.h"
#include "server/sync/config_map_store.h"

namespace weft {

class GangRecoveryStore {
 public:
  // `restored` is called once the saved state has been posted to the scheduler.
  GangRecoveryStore(kube::Client& client, Loop& loop, Metrics& metrics, const Installation& names,
                    std::function<void()> restored);

 private:
  void run(const std::stop_token& stop);
  bool restore(const std::stop_token& stop);
  bool save(const std::stop_token& stop, Duration timeout);

  const ConfigMapStore store_;
  Loop& loop_;
  const std::string name_;
  const std::function<void()> restored_;
  std::string saved_;
  std::jthread thread_;
};

}  // namespace weft
