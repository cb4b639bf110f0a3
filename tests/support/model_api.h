// A model of the API server, with the kubelets' part in ending a pod. After every Binding it checks
// that no GPU has two owners and that no node is overfilled.
#pragma once

#include <array>
#include <set>
#include <vector>

#include "tests/support/model_claims.h"

namespace weft {

class ModelApi {
 public:
  void add(const NodeSpec& node);
  void remove_node(const std::string& name);
  void add(PodSpec pod);
  void edit(const std::string& uid, const std::function<void(PodSpec&)>& change);
  void finish(const std::string& uid);
  void remove(const std::string& uid);
  // As `kubectl delete` does: a bound pod has its time to stop.
  void terminate(const std::string& uid);
  void retire_controller(const std::string& uid);
  // Its status is the model's to keep, and like a real one's it reaches the watch late.
  void add(const PdbSpec& budget);
  ModelClaims& claims() { return claims_; }
  const ModelClaims& claims() const { return claims_; }

  const PodSpec& pod(const std::string& uid) const { return pods_.at(uid); }
  const std::map<std::string, PodSpec>& pods() const { return pods_; }
  const std::map<std::string, NodeSpec>& nodes() const { return nodes_; }
  const std::vector<PdbSpec>& budgets() const { return budgets_; }
  // By UID, in order and joined by spaces.
  std::string evicted() const;
  // Those that weft protects from Cluster Autoscaler or from Karpenter.
  const std::set<std::string>& marked_nodes() const { return marked_; }
  Time now() const { return now_; }
  // Counts the changes after which kube-scheduler tries its refused pods again.
  int cluster_events() const { return cluster_events_ + claims_.changes(); }

  std::array<ModelWatch*, 4> watches() {
    return {&node_watch_, &budget_watch_, &pod_watch_, &claims_.watch()};
  }
  // When the oldest change that a watch has yet to show was made.
  Time behind_since() const;

  // weft is then shown every node's GPUs as DRA devices, and its pods' as claims that are named
  // after the pods. The model itself goes on counting them as plain GPUs.
  bool offers_gpus_through_dra = false;
  // How long a pod takes to go.
  std::function<Duration(const PodSpec&)> stops_in = [](auto&) { return 0s; };
  // Called after each change of a pod; with null once it is gone.
  std::function<void(const std::string& uid, const PodSpec*)> observer = [](auto&, auto*) {};

 protected:
  WriteResult apply(const PodWrite& write);
  WriteResult read(const std::string& uid) const {
    return {.uid = uid, .pod = as_watched(pod(uid))};
  }
  void mark(const NodeMark& mark);
  void remove_the_stopped();
  Time next_stop() const { return stopping_.empty() ? kNever : stopping_.begin()->first; }
  void move_clock_to(Time time) { now_ = time; }

 private:
  PodSpec as_watched(PodSpec pod) const;
  void publish(PodSpec& pod);
  void publish(const PdbSpec& budget);
  WriteResult bind(PodSpec& pod, const PodWrite::Bind& binding);
  WriteResult evict(PodSpec& pod);
  void audit(const NodeSpec& node) const;

  Time now_{1h};
  std::map<std::string, NodeSpec> nodes_;
  std::map<std::string, PodSpec> pods_;
  std::vector<PdbSpec> budgets_;
  ModelClaims claims_{now_};
  ModelWatch node_watch_;
  ModelWatch budget_watch_;
  ModelWatch pod_watch_;
  std::vector<std::string> evicted_;
  std::multimap<Time, std::string> stopping_;
  std::set<std::string> marked_;
  std::uint64_t versions_ = 0;
  int cluster_events_ = 0;
};

}  // namespace weft
