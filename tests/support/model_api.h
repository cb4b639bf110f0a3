// A model of the API server, with the kubelets' part in ending a pod. After every Binding it checks
// that no GPU has two owners and that no node is overfilled.
#pragma once

#include <array>
#include <set>
#include <vector>

#include "tests/support/model_watch.h"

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

  const PodSpec& pod(const std::string& uid) const { return pods_.at(uid); }
  const std::map<std::string, PodSpec>& pods() const { return pods_; }
  const std::map<std::string, NodeSpec>& nodes() const { return nodes_; }
  const std::vector<PdbSpec>& budgets() const { return budgets_; }
  // By UID, in order and joined by spaces.
  std::string evicted() const;
  const std::set<std::string>& marked_nodes() const { return marked_; }
  Time now() const { return now_; }
  // Counts the changes after which kube-scheduler tries its refused pods again.
  int cluster_events() const { return cluster_events_; }

  std::array<ModelWatch*, 3> watches() { return {&node_watch_, &budget_watch_, &pod_watch_}; }
  // When the oldest change that a watch has yet to show was made.
  Time behind_since() const;

  // How long a pod takes to go.
  std::function<Duration(const PodSpec&)> stops_in = [](auto&) { return 0s; };
  // Called after each change of a pod; with null once it is gone.
  std::function<void(const std::string& uid, const PodSpec*)> observer = [](auto&, auto*) {};

 protected:
  WriteResult apply(const PodWrite& write);
  void mark(const NodeMark& mark);
  void remove_the_stopped();
  Time next_stop() const { return stopping_.empty() ? kNever : stopping_.begin()->first; }
  void move_clock_to(Time time) { now_ = time; }

 private:
  void publish(PodSpec& pod);
  void publish(const PdbSpec& budget);
  WriteResult bind(PodSpec& pod, const PodWrite::Bind& binding);
  WriteResult evict(PodSpec& pod);
  void audit(const NodeSpec& node) const;

  Time now_{1h};
  std::map<std::string, NodeSpec> nodes_;
  std::map<std::string, PodSpec> pods_;
  std::vector<PdbSpec> budgets_;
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
