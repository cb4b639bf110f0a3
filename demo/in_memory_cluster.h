// Runs the scheduler alone, in simulated time, against the in-memory API server. This class stands
// in for the kubelets, and for a kube-scheduler that offers every node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "codec/k8s/dra.h"
#include "demo/demo_cluster.h"
#include "placement/in_memory_api.h"

namespace weft::sim {

class InMemoryCluster : public DemoCluster {
 public:
  InMemoryCluster() { scheduler_.start(now_); }

  void create(const Manifest& object) override;
  bool serves_dra() override { return true; }
  PodStatuses await(const std::function<bool(const PodStatuses&)>& done) override;

 private:
  struct Pod {
    std::optional<Duration> runs_for;
    Time ends_at = kNever;
    std::optional<Ticket> bind_call;
  };

  void step();
  void perform(const PodWrite& write);

  Time now_ = wall_now();  // Events quote times, which should look like today's.
  Scheduler scheduler_;
  InMemoryApi api_{scheduler_};
  DraDecoder dra_decoder_{"weft"};
  std::vector<std::string> nodes_;
  std::map<std::string, Pod> pods_;  // By name, which is the UID too.
  PodStatuses statuses_;
  std::uint64_t tickets_ = 0;
};

}  // namespace weft::sim
