// A Scheduler with the in-memory API server, and with a kube-scheduler and kubelets that take no
// CPU. The time is simulated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "demo/manifest.h"
#include "placement/in_memory_api.h"

namespace weft {

class ModelCluster {
 public:
  // The reply to a write comes this long after it, so that writes in a row are seen one by one.
  static constexpr Duration kWriteTime = 2ms;

  // Decoding is no part of what is measured, so pods are decoded ahead of `add`.
  PodSpec decode(const sim::Manifest& manifest) const;

  void configure(const sim::Manifest& settings);
  // Takes a node or a PodDisruptionBudget.
  void add(const sim::Manifest& object);
  void add(PodSpec pod) { api_.create(std::move(pod), now_); }
  void remove(const std::string& uid) { api_.remove(uid, now_); }
  void start() { scheduler_.start(now_); }

  // One turn of the service's loop, without its effects. Returns the seconds that it took.
  double advance();
  // Returns the seconds of CPU that it took.
  double pass(Duration duration);

  Time now() const { return now_; }
  const Scheduler& scheduler() const { return scheduler_; }
  int count_bound() const { return bound_; }
  int count_evicted() const { return evicted_; }
  int count_waiting() const;
  // The longest turn of the loop, in seconds.
  double longest_turn() const { return longest_turn_; }

 private:
  void perform(const PodWrite& write);
  void offer(const std::string& uid);

  Time now_{24h * 20'000};
  Scheduler scheduler_;
  InMemoryApi api_{scheduler_};
  std::multimap<Time, PodWrite> writes_;
  std::multimap<Time, std::string> exits_;
  std::uint64_t tickets_ = 0;
  int bound_ = 0;
  int evicted_ = 0;
  double longest_turn_ = 0;
};

}  // namespace weft
