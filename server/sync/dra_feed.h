// Feeds the loop with the objects of resource.k8s.io. A cluster may serve none of them.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <string>

#include "codec/k8s/dra.h"
#include "kube/watcher.h"
#include "server/loop.h"

namespace weft {

class DraFeed {
 public:
  // `listed` is called once every collection has been listed, or found to be unavailable.
  DraFeed(kube::Client& client, Loop& loop, Metrics& metrics, const std::string& scheduler_name,
          std::function<void()> listed);

 private:
  void settle(const DraCollection& collection, bool is_listed);

  Loop& loop_;
  const std::function<void()> listed_;
  std::mutex mutex_;  // Guards the next two.
  std::set<std::string_view> settled_;
  DraAccess access_;
  std::list<kube::Watcher> watchers_;
};

}  // namespace weft
