// A storm's nodes and what befalls them: cordons, failed GPUs, other schedulers' pods and loss.
#pragma once

#include "tests/faults/scenario.h"
#include "tests/faults/storm_audit.h"
#include "tests/faults/storm_log.h"

namespace weft {

class Fleet {
 public:
  Fleet(World& world, Random& random, StormLog& log, StormAudit& audit)
      : world_(world), random_(random), log_(log), audit_(audit) {}

  void add(const audit::Node& node);

  // Each of these picks a node. The first three undo themselves if they pick it again.
  void toggle_cordon();
  void toggle_failed_gpu();
  void toggle_foreign_pod();
  void lose_node();
  // Deletes a gang's member. Its node or its rack is cordoned first, and all others are uncordoned.
  void drain_member();
  void fail_gpu_of_member();

  // Does what the pod garbage collector and the autoscaler would.
  void replace_lost_nodes();
  // Undoes every fault, and removes the pods that are stuck.
  void repair();

  // A Binding may land long after kube-scheduler has forgotten it.
  void see_binding(const std::string& uid, const std::string& node) { bindings_[uid] = node; }

 private:
  void update(const std::string& name, const audit::Node& node);
  std::optional<std::string> pick_member();
  int count_unclaimed(const std::string& name) const;

  World& world_;
  Random& random_;
  StormLog& log_;
  StormAudit& audit_;
  std::vector<audit::Node> lost_;
  std::map<std::string, std::string> bindings_;  // The node of each pod's last Binding.
  int nodes_made_ = 0;
  int pods_made_ = 0;
};

}  // namespace weft
