// Everything that weft does to jobs so that they live through its decisions. Thread-safe.
#pragma once

#include <thread>

#include "kube/client.h"
#include "placement/model/effects.h"
#include "server/api/metrics.h"
#include "server/sync/job_tracking.h"
#include "server/sync/owner_editor.h"

namespace weft {

class JobEditor {
 public:
  // Evicts the pod as JobTracking::Evict does, or with `is_dry_run` only asks whether that is
  // allowed.
  using Evict = std::function<kube::Reply(const std::string& version, bool is_dry_run)>;

  JobEditor(kube::Client& client, Metrics& metrics);

  // Prepares the pod's owner, and evicts the pod. Returns the eviction's reply, or that of an
  // earlier call that is worth trying again.
  kube::Reply evict(const PodRef& pod, const PodWrite::Evict& terms, const Evict& evict,
                    const std::stop_token& stop);

  JobTracking& tracking() { return tracking_; }
  OwnerEditor& owners() { return owners_; }

 private:
  kube::Reply send(const kube::Call& call, const std::stop_token& stop);
  void run(const std::stop_token& stop);

  kube::Client& client_;
  Metrics& metrics_;
  JobTracking tracking_;
  OwnerEditor owners_;
  std::jthread thread_;
};

}  // namespace weft
