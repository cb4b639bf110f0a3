// Keeps the node's annotations true: its topology, what pods hold that their Bindings do not say,
// and their measured use. Each write wakes every pod that waits in the cluster, so it writes only
// on change, and seldom.
#pragma once

#include <mutex>

#include "agent/agent.h"
#include "agent/complaints.h"
#include "agent/utilization_publisher.h"

namespace weft {

class Publisher {
 public:
  Publisher(const AgentOptions& options, NodeApi& api, Hardware& hardware, UtilizationMeter& meter);

  // Reads what the node says now, and the first time tells the hardware. False if it could not.
  bool read_node();

  void run(const std::stop_token& stop);

 private:
  // What others ask of the agent through the node's annotations.
  struct Requests {
    std::string utilization;
    bool clears_faults = false;
  };

  void note_requests(Json node);
  void publish(const Inventory* inventory);
  void publish_topology(const Topology& topology);
  void follow_pods(const Inventory& inventory);

  const AgentOptions& options_;
  NodeApi& api_;
  Hardware& hardware_;
  UtilizationMeter& meter_;
  UtilizationPublisher utilization_;
  Complaints of_the_node_{"cannot read or annotate the node, and will try again"};
  Complaints of_the_pods_{"cannot tell what the pods hold, and will try again"};

  bool has_read_ = false;
  Time read_again_at_;
  // These four are as the node has them.
  std::string topology_;
  std::string clique_;
  std::string clique_label_;
  std::string holdings_;
  std::optional<KubeletPods> reported_;
  Time reported_at_;
  Time look_again_at_;

  std::mutex mutex_;  // Guards the requests, which the watch writes.
  Requests requests_;
};

}  // namespace weft
