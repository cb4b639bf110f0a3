// The nodes and the allocations on them. Every change gets an increasing stamp, so a reader that
// has seen the cluster once needs to read only what has changed since.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/cluster/pod_counts.h"
#include "placement/model/settings.h"

namespace weft {

using Stamp = std::uint64_t;

class Cluster {
 public:
  // Stamps are kept for each node, and also for each block of this many node ids.
  static constexpr std::size_t kBlockSize = 64;

  void configure(Settings settings);
  const Settings& settings() const { return settings_; }

  NodeId upsert_node(NodeSpec spec);
  void remove_node(NodeId id);

  std::optional<NodeId> find(const std::string& name) const;
  // Returns an id for an allocation on a node that may not have been seen yet. An id is valid while
  // its node exists or has allocations, and is reused after that.
  NodeId find_or_add(const std::string& name);

  const Node& operator[](NodeId id) const { return nodes_[static_cast<std::size_t>(id)]; }
  std::span<const Node> nodes() const { return nodes_; }
  NodeId id_of(const Node& node) const { return static_cast<NodeId>(&node - nodes_.data()); }

  void allocate(const Allocation& allocation);
  void release(const Allocation& allocation);
  // Releases an allocation that existed only while gangs were being planned. Unlike `release`, it
  // does not advance `last_gain`, since no real capacity is freed.
  void lift(const Allocation& allocation);
  void set_busy_until(NodeId id, Time at_most, Time expected);
  // Advances `last_gain` when something other than an allocation has stopped blocking pods.
  void note_gain() { last_gain_ = ++stamp_; }

  const PodIndex& pods() const { return pods_; }
  // Gives an allocation that is in the cluster a new profile. No capacity changes hands.
  void replace_pod(Allocation& allocation, SharedProfile pod, bool is_reserved = false);
  // Empty labels forget the namespace. Returns false if nothing has changed.
  bool set_namespace(const std::string& name, Labels labels);
  std::shared_ptr<PodCounts> count_pods(PodQuery query) const {
    return pod_counts_.find_or_add(*this, std::move(query));
  }

  Stamp stamp() const { return stamp_; }
  // The stamp of the last change that could let a pod fit where it did not before.
  Stamp last_gain() const { return last_gain_; }
  // The stamp of the last change to the set of nodes, to their labels, taints or sizes, or to
  // the settings.
  Stamp last_topology_change() const { return last_topology_change_; }
  // The stamp of the last change to any node's spec, or to the settings.
  Stamp last_node_change() const { return last_node_change_; }
  std::span<const Stamp> node_stamps() const { return node_stamps_; }
  std::span<const Stamp> block_stamps() const { return block_stamps_; }
  void for_each_changed(Stamp since, const auto& visit) const {
    for (std::size_t block = 0; block < block_stamps_.size(); ++block) {
      if (block_stamps_[block] <= since) continue;
      const std::size_t end = std::min((block + 1) * kBlockSize, nodes_.size());
      for (std::size_t index = block * kBlockSize; index < end; ++index) {
        if (node_stamps_[index] <= since) continue;
        count_steps(1);
        visit(static_cast<NodeId>(index));
      }
    }
  }

  // Planning is measured in steps rather than in time, so that it is deterministic. Whoever
  // examines or changes a node or a pod counts about one step, which takes about 100 ns.
  void count_steps(Steps steps) const { steps_ += steps; }
  Steps steps() const { return steps_; }

 private:
  friend class Trial;

  struct Change {
    Allocation allocation;
    bool allocated;
  };

  Node& change(NodeId id);
  void add(const Allocation& allocation);
  void remove(const Allocation& allocation);
  void resolve(Node& node);
  void forget_if_unused(NodeId id);

  Settings settings_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string, NodeId> ids_;
  std::vector<NodeId> unused_ids_;
  std::map<WiringFacts, std::shared_ptr<const DeviceChooser>> choosers_;
  SharedAllocators allocators_;
  PodIndex pods_;
  mutable PodCountsCache pod_counts_;
  mutable Steps steps_ = 0;
  Stamp stamp_ = 0;
  Stamp last_gain_ = 0;
  Stamp last_topology_change_ = 0;
  Stamp last_node_change_ = 0;
  std::vector<Change> undo_log_;  // Of the open trials.
  int open_trials_ = 0;
  std::vector<Stamp> node_stamps_;
  std::vector<Stamp> block_stamps_;
};

// A transaction on the cluster's allocations, which the destructor rolls back unless `keep` was
// called. Gang placement and every what-if calculation run in a trial. Trials nest: an outer trial
// can still undo what an inner one kept. Nothing else may change the cluster while a trial is open.
class [[nodiscard]] Trial {
 public:
  explicit Trial(Cluster& cluster);
  ~Trial() { roll_back(); }
  Trial(Trial&& other) noexcept;
  Trial& operator=(Trial&&) = delete;

  void allocate(const Allocation& allocation);
  void release(const Allocation& allocation);
  // The same without advancing `last_gain`, for an allocation that this trial has made.
  void take_back(const Allocation& allocation);

  // Both of these end the trial.
  void keep();
  void roll_back();

 private:
  Cluster& cluster_;
  Stamp last_gain_;
  std::size_t first_change_;
  bool open_ = true;
};

}  // namespace weft
