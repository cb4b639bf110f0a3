// Creates and deletes weft's ProvisioningRequests and CapacityBuffers, and feeds the loop with what
// becomes of them. A cluster may serve neither. Thread-safe.
#pragma once

#include <list>
#include <string>

#include "base/worker_pool.h"
#include "kube/watcher.h"
#include "server/loop.h"
#include "server/sync/write_sender.h"

namespace weft {

class CapacityClient {
 public:
  CapacityClient(kube::Client& client, Loop& loop, Metrics& metrics, std::string scheduler_name);

  // The write is best effort: the scheduler repeats it if the watch does not show it.
  void write(CapacityWrite write);

 private:
  void create(const CapacityRequest& request, const std::stop_token& stop);
  void remove(const CapacityRequest& request, const std::stop_token& stop);

  WriteSender sender_;
  const std::string scheduler_name_;
  WorkerPool writer_{1};
  std::list<kube::Watcher> watchers_;
};

}  // namespace weft
