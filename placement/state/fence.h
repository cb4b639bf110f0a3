// Keeps room that is promised to one gang from the others.
//
// Promised room is partly free and partly held by pods that will leave in time. A fence claims
// just the rest: what the promises come to on each node, less what those pods will give up. It
// stands only while gangs are being planned.
#pragma once

#include <functional>

#include "placement/state/accounting.h"

namespace weft {

struct Promise {
  std::vector<const Allocation*> room;
  std::function<bool(const Pod&)> makes_way;
};

using FencePosts = std::map<NodeId, Allocation>;

// For promises in the order in which they fall due.
FencePosts plan_fence(const Cluster& cluster, const Accounting& accounting,
                      std::span<const Promise> promises);

class Fence {
 public:
  explicit Fence(Cluster& cluster) : cluster_(cluster) {}

  // Whose own room it leaves open, and whether it takes in what is reserved.
  using Purpose = std::pair<const Gang*, bool>;

  // These change only the nodes that differ. No trial may be open.
  void raise(Purpose purpose, FencePosts posts);
  void lower();

  bool serves(Purpose purpose) const { return purpose_ == purpose; }
  // A promise has changed.
  void mark_stale() { purpose_.reset(); }

 private:
  void set(FencePosts posts);

  std::optional<Purpose> purpose_;
  Cluster& cluster_;
  FencePosts posts_;
};

}  // namespace weft
