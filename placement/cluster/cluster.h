// The nodes and the claims on them. Every change is stamped, so that whoever has read the cluster
// once can afterwards read only what changed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/settings.h"

namespace weft {

using Stamp = std::uint64_t;

class Cluster {
 public:
  // Nodes are stamped one by one and in blocks of this many ids.
  static constexpr std::size_t kBlockSize = 64;

  void configure(Settings settings);
  const Settings& settings() const { return settings_; }

  NodeId upsert_node(NodeSpec spec);
  void remove_node(NodeId id);

  std::optional<NodeId> find(const std::string& name) const;
  // For a claim on a node that may not have been seen. An id lasts while its node exists or has
  // claims, and is then used again.
  NodeId find_or_add(const std::string& name);

  const Node& operator[](NodeId id) const { return nodes_[static_cast<std::size_t>(id)]; }
  std::span<const Node> nodes() const { return nodes_; }
  NodeId id_of(const Node& node) const { return static_cast<NodeId>(&node - nodes_.data()); }

  void allocate(const Allocation& allocation);
  void release(const Allocation& allocation);
  // For a claim that stood only while gangs were planned, and whose end is no gain to anyone.
  void lift(const Allocation& allocation);
  void set_busy_until(NodeId id, Time time) {
    if (time != (*this)[id].busy_until) change(id).busy_until = time;
  }
  // Something other than a claim has stopped standing in the way.
  void note_gain() { last_gain_ = ++stamp_; }

  Stamp stamp() const { return stamp_; }
  // The last change that could let a pod fit where it did not.
  Stamp last_gain() const { return last_gain_; }
  // The last change to which nodes there are, to their labels or cards, or to the settings.
  Stamp last_rewiring() const { return last_rewiring_; }
  std::span<const Stamp> node_stamps() const { return node_stamps_; }
  std::span<const Stamp> block_stamps() const { return block_stamps_; }

 private:
  friend class Trial;

  struct Step {
    Allocation allocation;
    bool allocated;
  };

  Node& change(NodeId id);
  void resolve(Node& node);
  void forget_if_unused(NodeId id);

  Settings settings_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string, NodeId> ids_;
  std::vector<NodeId> unused_ids_;
  std::map<WiringFacts, std::shared_ptr<const DeviceChooser>> choosers_;
  Stamp stamp_ = 0;
  Stamp last_gain_ = 0;
  Stamp last_rewiring_ = 0;
  std::vector<Step> steps_;  // Of the open trials.
  int open_trials_ = 0;
  std::vector<Stamp> node_stamps_;
  std::vector<Stamp> block_stamps_;
};

// Changes to the claims that are undone at the end unless kept. A gang, and any "what if", is a
// trial. Trials nest: what an inner one keeps, the outer one can still undo. Nothing else may
// change the cluster while one is open.
class [[nodiscard]] Trial {
 public:
  explicit Trial(Cluster& cluster);
  ~Trial() { roll_back(); }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  void allocate(const Allocation& allocation);
  void release(const Allocation& allocation);

  // Either one ends the trial.
  void keep();
  void roll_back();

 private:
  Cluster& cluster_;
  Stamp last_gain_;
  std::size_t first_step_;
  bool open_ = true;
};

}  // namespace weft
