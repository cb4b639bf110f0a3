// Simulates the kubelet of every node. A bound pod starts running, succeeds when its run time has
// passed, and is removed when it is deleted. The times come from the annotations in
// demo/manifest.h.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "kube/watcher.h"

namespace weft::sim {

class FakeKubelets {
 public:
  explicit FakeKubelets(kube::Client& client);

  // Returns the API call that sets a pod's phase.
  static kube::Call enter_phase(const std::string& pod_path, const std::string& uid,
                                std::string_view phase);

 private:
  void observe(Json pod);
  void send_at(Time time, kube::Call call);
  void run(const std::stop_token& stop);

  kube::Client& client_;
  std::set<std::string> started_;  // Pod UIDs. Only the watcher's thread uses this.
  std::set<std::string> stopping_;
  std::mutex mutex_;  // Guards pending_calls_.
  std::condition_variable_any changed_;
  std::multimap<Time, kube::Call> pending_calls_;
  std::jthread sender_;
  kube::Watcher watcher_;
};

}  // namespace weft::sim
