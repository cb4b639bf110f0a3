// Watches the settings ConfigMaps, and saves the accepted versions in a ConfigMap of weft's own.
// After a restart, weft falls back on that copy if the newest edit is invalid.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "base/worker_pool.h"
#include "codec/offline/objects.h"
#include "codec/settings/accepted_settings.h"
#include "kube/watcher.h"
#include "server/sync/config_map_store.h"

namespace weft {

class SettingsStore {
 public:
  // `apply` is called on the watcher's thread: once after the initial list, and then on each
  // change.
  SettingsStore(kube::Client& client, Metrics& metrics, const Installation& names,
                std::function<void(AcceptedSettings::Outcome)> apply);

 private:
  void upsert(Json config_map);
  void remove(const kube::ObjectId& id);
  void settle();
  void save();

  const ConfigMapStore store_;
  const std::string copy_name_;
  const std::function<void(AcceptedSettings::Outcome)> apply_;
  AcceptedSettings accepted_;
  std::string saved_;
  const std::string blank_;  // The encoding of an empty copy, which need not be saved.
  bool listed_ = false;
  std::atomic<int> saves_ = 0;
  WorkerPool saver_{1};
  kube::Watcher watcher_;
};

}  // namespace weft
