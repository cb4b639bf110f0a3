// Performs the scheduler's writes to ResourceClaims, off the loop's thread. Thread-safe.
#pragma once

#include <functional>
#include <string>

#include "base/worker_pool.h"
#include "placement/model/effects.h"
#include "server/sync/write_sender.h"

namespace weft {

class ClaimClient {
 public:
  ClaimClient(kube::Client& client, Metrics& metrics, std::string scheduler_name)
      : client_(client), sender_(client, metrics), scheduler_name_(std::move(scheduler_name)) {}

  // `done` is called on one of the client's threads.
  void write(ClaimWrite write, std::function<void(ClaimResult)> done);

 private:
  ClaimResult perform(const ClaimWrite& write, const std::stop_token& stop);

  kube::Client& client_;
  WriteSender sender_;
  const std::string scheduler_name_;
  WorkerPool writers_{8};
};

}  // namespace weft
