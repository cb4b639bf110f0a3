// A gang's members sorted into kinds, with what the gang's searches ask of each kind.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"

namespace weft {

// Members that can take each other's place.
struct Shape {
  const Request* request = nullptr;
  std::vector<std::size_t> members;  // Indices into the GangAsk's.
  bool keeps_apart = false;
  std::set<NodeId> rejected;  // For any of them, and so likely for all.
  std::optional<std::set<NodeId>> only;

  int count() const { return static_cast<int>(members.size()); }
  std::int64_t gpus() const { return request->resources.gpus * count(); }
  bool may_use(NodeId node) const {
    return !rejected.contains(node) && (!only || only->contains(node));
  }
};

// The largest pods first, as they are the hardest to fit.
std::vector<Shape> sort_into_shapes(const GangAsk& gang, std::span<const std::size_t> members);
std::vector<Shape> sort_into_shapes(const GangAsk& gang);

// The values of a node label that are taken by members which keep apart.
class Apartness {
 public:
  Apartness(const Cluster& cluster, const GangAsk& gang);

  // Takes the node's value. False if it was taken.
  bool take(NodeId node);

 private:
  const Cluster* cluster_;
  std::string_view label_;
  std::set<std::string_view> taken_;
};

}  // namespace weft
