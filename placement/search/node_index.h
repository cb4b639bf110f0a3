// Knows which nodes have room for a request, apart from its CPU and memory. Requests that differ
// only in those two share one entry, so a backlog of distinct sizes costs one scan of the nodes. An
// entry is then brought up to date from the nodes that have changed.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "placement/cluster/node_bits.h"
#include "placement/model/membership.h"
#include "placement/search/fit.h"
#include "topology/network.h"

namespace weft {

class NodeIndex {
 public:
  // Why a node is closed to the request, whatever its CPU and memory.
  struct Closure {
    Obstacle obstacle = Obstacle::none;
    bool has_other_gpus = false;  // They are of another vendor.
    bool has_only_dra = false;
    std::uint16_t free_gpus = 0;  // Those that the request could use.

    auto operator<=>(const Closure&) const = default;
  };

  struct Entry {
    NodeBits permitted;  // The request's rules allow these, though they may be cordoned or tainted.
    NodeBits with_gpus;  // The request may use these now, and they have enough free GPUs.
    std::map<Closure, int> closures;   // How many of the other nodes have each.
    NodeBits open;                     // The request would fit here if it had no CPU and no memory.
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

  // The same for the best domain of the level that `layout` requires. It stops counting at
  // `enough`.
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
