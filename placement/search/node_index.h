// Knows which nodes have room for a request, apart from its CPU and memory. Requests that differ
// only in those two share one entry, so a backlog of distinct sizes costs one scan of the nodes. An
// entry is then brought up to date from the nodes that have changed.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <vector>

#include "placement/model/membership.h"
#include "placement/search/fit.h"
#include "topology/network.h"

namespace weft {

// A set of node ids with one bit for each.
class NodeBits {
 public:
  bool contains(NodeId id) const {
    const auto index = static_cast<std::size_t>(id);
    return index / kBits < words_.size() && (words_[index / kBits] >> index % kBits & 1U) != 0;
  }
  void set(NodeId id, bool is_member);
  std::size_t size() const { return size_; }

  // Visits the members in order, until `holds` is true of one.
  bool any(const auto& holds) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t left = words_[word]; left != 0; left &= left - 1) {
        const auto bit = static_cast<std::size_t>(std::countr_zero(left));
        if (holds(static_cast<NodeId>(word * kBits + bit))) return true;
      }
    }
    return false;
  }
  void for_each(const auto& visit) const {
    any([&](NodeId id) {
      visit(id);
      return false;
    });
  }

 private:
  static constexpr std::size_t kBits = 64;

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

class NodeIndex {
 public:
  // Why a node is closed to the request, whatever its CPU and memory.
  struct Closure {
    Obstacle obstacle = Obstacle::none;
    bool has_other_gpus = false;  // They are of another vendor.
    std::uint16_t free_gpus = 0;  // Those that the request could use.

    auto operator<=>(const Closure&) const = default;
  };

  struct Entry {
    NodeBits permitted;  // The request's rules allow these, though they may be cordoned or tainted.
    NodeBits with_gpus;  // The request may use these now, and they have enough free GPUs.
    std::map<Closure, int> closures;  // How many of the other nodes have each.
    NodeBits open;                    // The request would fit here if it had no CPU and no memory.
    std::vector<std::uint16_t> slots;  // By node: how many such pods would fit.
  };

  explicit NodeIndex(const Cluster& cluster) : cluster_(cluster) {}

  const Cluster& cluster() const { return cluster_; }
  // The entry describes the cluster as of this call.
  const Entry& of(const Request& request);
  // For a node that is open in an entry that is up to date.
  const FreeResources& free_on(NodeId id) const { return free_[static_cast<std::size_t>(id)]; }
  // An upper bound on how many pods with the request fit on such a node.
  int bound_slots(const Entry& entry, NodeId id, const Request& request) const;

  // The same for the best domain of the level that `layout` requires. It stops counting at `enough`.
  int count_slots_in_a_domain(const Entry& entry, const Request& request, const Network& network,
                              const Layout& layout, int enough) const;

 private:
  struct Record : Entry {
    std::vector<Closure> closure_by_node;
    Stamp seen = 0;
    std::uint64_t last_use = 0;
  };

  void update(Record& record, const Request& sizeless, NodeId id);

  const Cluster& cluster_;
  std::map<Request, Record, ByAllButSize> records_;
  std::vector<FreeResources> free_;
  std::uint64_t uses_ = 0;
};

}  // namespace weft
