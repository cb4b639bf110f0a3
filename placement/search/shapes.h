// Groups a gang's members into shapes, which the placement and victim searches handle as units.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"

namespace weft {

// A set of interchangeable members.
struct Shape {
  const Request* request = nullptr;
  std::vector<std::size_t> members;  // Indices into GangAsk::members.
  bool keeps_apart = false;
  // Nodes rejected for any of the members, and so probably unusable for all of them.
  std::set<NodeId> rejected;
  std::optional<std::set<NodeId>> only;

  int count() const { return static_cast<int>(members.size()); }
  std::int64_t gpus() const { return request->resources.gpus * count(); }
  bool may_use(NodeId node) const {
    return !rejected.contains(node) && (!only || only->contains(node));
  }
};

// Returns the shapes with the largest pods first, since those are the hardest to fit.
std::vector<Shape> sort_into_shapes(const GangAsk& gang, std::span<const std::size_t> members);
std::vector<Shape> sort_into_shapes(const GangAsk& gang);

// Tracks which values of the node label GangAsk::apart_by are taken by members with anti-affinity.
class Apartness {
 public:
  Apartness(const Cluster& cluster, const GangAsk& gang);

  // Marks the node's value as taken. Returns false if it already was.
  bool take(NodeId node);

 private:
  const Cluster* cluster_;
  std::string_view label_;
  std::set<std::string_view> taken_;
};

}  // namespace weft
