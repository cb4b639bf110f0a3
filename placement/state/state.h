// The scheduler's model of the cluster: nodes, pods, gangs, queues' usage and PodDisruptionBudgets.
//
// Only State changes a pod's allocation, and it updates the accounting in the same call. It makes
// no decisions and calls no other part of the scheduler.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "placement/model/runtime_history.h"
#include "placement/search/ask.h"
#include "placement/search/statement.h"
#include "placement/state/accounting.h"
#include "placement/state/pdb_tracker.h"
#include "placement/state/revision_index.h"
#include "placement/state/rule_waiters.h"

namespace weft {

class State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  Cluster& cluster() { return cluster_; }
  const Cluster& cluster() const { return cluster_; }
  Accounting& accounting() { return accounting_; }
  const Accounting& accounting() const { return accounting_; }
  PdbTracker& pdbs() { return pdbs_; }
  const PdbTracker& pdbs() const { return pdbs_; }
  const Settings& settings() const { return cluster_.settings(); }
  const QueueSpec& queue_of(const Gang& gang) const { return accounting_.tree()[gang.queue].spec; }
  Statement open_statement() { return {cluster_, accounting_.accounts()}; }

  // Applies new settings, and assigns and charges every gang and pod again.
  void configure(Settings settings);

  // Nodes.

  // Returns the node's id, unless nothing about the node has changed.
  std::optional<NodeId> upsert_node(NodeSpec spec);
  // Returns false if the node is unknown, or if a newer node has taken its name.
  bool remove_node(const std::string& name, const std::string& uid);
  // The nodes that have changed from outside since the last call. Holds there may no longer fit.
  std::set<NodeId> take_changed_nodes() { return std::exchange(changed_nodes_, {}); }
  // Fits the guarantees to the nodes. Returns false if neither nodes nor settings have changed.
  bool measure_capacity();
  // Says by how much the guarantees exceed the capacity. It is empty if they do not.
  const std::string& guarantee_warning() const { return guarantee_warning_; }

  // Pods.

  const std::unordered_map<std::string, Pod>& pods() const { return pods_; }
  Pod* find_pod(const std::string& uid);
  const Pod* find_pod(const std::string& uid) const;
  Pod& add_pod(const std::string& uid, Time now);
  // The pod must have no allocation, no gang and no timer.
  void erase_pod(const Pod& pod);

  // Pod affinity and topology spread.

  // Call this before the pod takes the spec. Returns whether the change can affect its own place.
  bool update_profile(Pod& pod, const PodSpec& spec);
  void set_namespace(const std::string& name, Labels labels);
  // Brings `Gang::is_repelled` up to date, and returns whether that changed it.
  bool update_repulsion(Gang& gang) const;
  // Counts it as a gain if pods have arrived or changed in a way that may meet a waiting pod's
  // rules. A round calls this once, since each gain starts a new round.
  void publish_rule_changes();

  // weft's finished pods that still exist, except for gang members that succeeded.
  const std::unordered_map<std::string, EndedPod>& ended() const { return ended_; }
  void add_ended(const PodSpec& spec);
  void erase_ended(const std::string& uid) { ended_.erase(uid); }

  // Allocations.

  void allocate(Pod& pod, Allocation allocation);
  void release(Pod& pod);
  // Replaces the pod's allocation by another on the same node.
  void reallocate(Pod& pod, Allocation allocation);
  // Gives the pod capacity that a committed Statement has already taken from the cluster.
  void adopt(Pod& pod, Allocation allocation);
  // Takes the allocation from the pod but leaves it in the cluster, for a reservation.
  Allocation surrender(Pod& pod);
  // Stores the spec of a pod that has a node, and allocates what that spec says.
  void update_bound(Pod& pod, PodSpec spec);
  // Changes an allocation that belongs to no pod.
  void replace_allocation(std::optional<Allocation>& current, std::optional<Allocation> next);
  // Null if the pod is in no service, or if no replica has an allocation.
  const Replicas* replicas_of(const Pod& pod) const;
  const RevisionIndex& revisions() const { return revisions_; }

  // How long ended workloads have run: see runtime_prediction.h.
  RuntimeHistory& runtimes() { return runtimes_; }
  const RuntimeHistory& runtimes() const { return runtimes_; }

  // Gangs.

  std::unordered_map<std::string, Gang>& gangs() { return gangs_; }
  const std::unordered_map<std::string, Gang>& gangs() const { return gangs_; }
  Gang* find_gang(const std::string& key);
  // Puts the pod in the gang that its spec names. Returns the gang that it left, if any.
  Gang* join_gang(Pod& pod, Time now);
  // Returns the gang that the pod left, if any. An empty gang stays until `erase_gang`.
  static Gang* leave_gang(Pod& pod);
  // For a gang that has a saved reservation and no members.
  Gang& add_empty_gang(const std::string& key, std::string queue, std::string controller);
  void erase_gang(const Gang& gang);
  // Works out the gang's queue from its members.
  void assign_queue(Gang& gang) const;
  // The same, and its priority, and whether it is part of a rolling update.
  void update_terms(Gang& gang);

  void add_partial_bind(Gang& gang, const std::string& start_id);
  void clear_partial_binds(Gang& gang);
  std::vector<std::string> list_partial_binds() const;

 private:
  void record(Pod& pod, std::optional<Allocation> allocation);
  void count_replica(const Pod& pod, int change);
  void move_in_cluster(const std::optional<Allocation>& from, const Allocation& to);
  void refresh_pods_on(NodeId id);
  Allocation bound_allocation(const Pod& pod, const PodSpec& spec, NodeId node) const;

  Cluster cluster_;
  Accounting accounting_{cluster_};
  PdbTracker pdbs_;
  ProfilePool profiles_;
  RuleWaiters rule_waiters_{cluster_.pods()};
  std::set<NodeId> changed_nodes_;
  bool capacity_changed_ = true;
  std::string guarantee_warning_;

  std::unordered_map<std::string, Pod> pods_;
  std::unordered_map<std::string, EndedPod> ended_;
  std::unordered_map<std::string, Gang> gangs_;
  std::uint64_t arrivals_ = 0;
  std::map<std::string, Replicas> replicas_;  // By service.
  RevisionIndex revisions_;
  RuntimeHistory runtimes_;
  std::map<std::uint64_t, const Gang*> partly_bound_;  // By arrival.
};

}  // namespace weft
