// Feeds the loop with nodes, namespaces, pods, PodDisruptionBudgets, DRA objects, settings and
// the previous leader's saved state. It starts the scheduler once all of them have been listed.
#pragma once

#include <atomic>
#include <string>

#include "codec/offline/objects.h"
#include "kube/watcher.h"
#include "server/loop.h"
#include "server/sync/dra_feed.h"
#include "server/sync/gang_recovery_store.h"
#include "server/sync/history_store.h"
#include "server/sync/ledger_store.h"
#include "server/sync/pod_feed.h"
#include "server/sync/settings_store.h"

namespace weft {

class ClusterFeed {
 public:
  ClusterFeed(kube::Client& client, Loop& loop, Metrics& metrics, JobEditor* jobs,
              HistoryStore& history, const Installation& names,
              const std::function<void(Event)>& publish);

 private:
  enum Source : std::uint16_t {
    kNodes = 1,
    kPods = 2,
    kSettings = 4,
    kBudgets = 8,
    kLedger = 16,
    kDraObjects = 32,
    kGangRecovery = 64,
    kNamespaces = 128,
    kHistory = 256,
    kAll = 511
  };

  kube::Listener node_listener(Metrics& metrics);
  kube::Listener namespace_listener(Metrics& metrics);
  kube::Listener budget_listener(Metrics& metrics);

  void mark_listed(Source source);

  Loop& loop_;
  std::atomic<unsigned> listed_ = 0;
  kube::Watcher nodes_;
  kube::Watcher namespaces_;
  kube::Watcher budgets_;
  DraFeed dra_objects_;
  PodFeed pods_;
  SettingsStore settings_;
  LedgerStore ledger_;
  GangRecoveryStore gang_recovery_;
  std::jthread history_;
};

}  // namespace weft
