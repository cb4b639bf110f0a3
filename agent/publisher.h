// Keeps the node's annotations true: its topology, and what pods hold that their Bindings do not
// say. Each write wakes every pod that waits in the cluster, so it writes only on change, and
// seldom.
#pragma once

#include "agent/agent.h"
#include "agent/complaints.h"
#include "agent/node_api.h"

namespace weft {

class Publisher {
 public:
  Publisher(const AgentOptions& options, NodeApi& api, Hardware& hardware)
      : options_(options), api_(api), hardware_(hardware) {}

  // Reads what the node says now, and the first time tells the hardware. False if it could not.
  bool read_node();

  void run(const std::stop_token& stop);

 private:
  void publish_topology(const Inventory& inventory);
  void publish_holdings(const Inventory& inventory);

  const AgentOptions& options_;
  NodeApi& api_;
  Hardware& hardware_;
  Complaints of_the_node_{"cannot read or annotate the node, and will try again"};
  Complaints of_the_pods_{"cannot report what the pods hold, and will try again"};

  bool has_read_ = false;
  Time read_again_at_;
  std::string topology_;  // As the node has them.
  std::string holdings_;
  std::optional<KubeletPods> reported_;
  Time reported_at_;
  Time look_again_at_;
};

}  // namespace weft
