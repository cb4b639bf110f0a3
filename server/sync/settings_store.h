// Follows the settings ConfigMaps, and keeps a copy of the versions in force in a ConfigMap of its
// own, which is what a restart falls back on when the newest edit is bad.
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
  // `apply` is called on the keeper's thread: once when all have been listed, then on each change.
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
  const std::string blank_;  // What there is no need to save.
  bool listed_ = false;
  std::atomic<int> saves_ = 0;
  WorkerPool saver_{1};
  kube::Watcher watcher_;
};

}  // namespace weft
