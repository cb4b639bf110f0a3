// Stands in for Cluster Autoscaler, by its documented contracts. It adds nodes of 8 GPUs, and knows
// of no other resource, no gang and no extender.
//
// It acts on pods whose PodScheduled reason is Unschedulable, unless they are nominated, have a
// scale-up delay, or consume a ProvisioningRequest. It also serves ProvisioningRequests and
// CapacityBuffers, where those are installed. What fits on free GPUs adds no node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "demo/live_cluster.h"
#include "topology/levels.h"

namespace weft {

class StandInAutoscaler {
 public:
  explicit StandInAutoscaler(kube::Client& client) : client_(client), cluster_(client) {}

  // One pass. Returns how many nodes it has added so far.
  int scan();

 private:
  struct Demand {
    std::int64_t gpus = 0;
    Labels selector;
  };
  struct Host {
    std::int64_t free_gpus = 0;
    Labels labels;
  };

  std::vector<Demand> read_pods(std::map<std::string, Host>& hosts);
  void read_requests(const std::string& collection, std::vector<Demand>& demands);

  kube::Client& client_;
  sim::LiveCluster cluster_;
  int added_ = 0;
};

}  // namespace weft
