// Groups a gang's members into shapes, which the placement and victim searches handle as units.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "placement/cluster/pod_filter.h"
#include "placement/search/ask.h"

namespace weft {

// A set of interchangeable members: they have the same request, and no rule tells them apart.
struct Shape {
  const Request* request = nullptr;
  std::vector<std::size_t> members;  // Indices into GangAsk::members.
  // Nodes rejected for any of the members, and so probably unusable for all of them.
  std::set<NodeId> rejected;
  std::optional<std::set<NodeId>> only;

  SharedProfile profile;  // That of the first member.
  // The rules that count other members, and so depend on where those go.
  DeferredRules deferred;
  std::optional<std::size_t> leader;  // A member of another shape that meets this one's affinity.
  PodFilter filter;                   // It leaves out the deferred rules.

  int count() const { return static_cast<int>(members.size()); }
  std::int64_t gpus() const { return request->resources.gpus * count(); }
  bool may_use(NodeId node) const {
    return !rejected.contains(node) && (!only || only->contains(node));
  }
  // Lowers `limit` to 1 if the members' anti-affinity to each other applies on the node.
  int most_on(NodeId node, int limit) const;
  // The same, or 0 if the members may not use the node as the cluster is now.
  int most_allowed_on(NodeId node, int limit) const {
    return may_use(node) && filter.admits(node) ? most_on(node, limit) : 0;
  }
  // Whether the nodes for one member depend on how many members went to each domain before it.
  bool is_placed_in_order() const { return deferred.spread || deferred.preferences; }
};

// The members with the most GPUs, and those that differ from them only in size.
struct MainMembers {
  Request least;  // With the least CPU and the least memory of any of them.
  int count = 0;
};
MainMembers find_main_members(const GangAsk& gang);

// A gang with the CPU and memory of its main members left out. If a search fails for this, it fails
// for all gangs that differ only in those.
class SizelessAsk {
 public:
  explicit SizelessAsk(GangAsk gang);
  SizelessAsk(const SizelessAsk&) = delete;
  SizelessAsk& operator=(const SizelessAsk&) = delete;

  const GangAsk& ask() const { return ask_; }

 private:
  const Request request_;
  GangAsk ask_;
};

// The domains that the gang could be placed in, at the level that it requires.
Network::Run list_required_domains(const Network& network, const GangAsk& gang);

// Returns the shapes with the largest pods first, since those are the hardest to fit.
std::vector<Shape> sort_into_shapes(const Cluster& cluster, const GangAsk& gang,
                                    std::span<const std::size_t> members);
std::vector<Shape> sort_into_shapes(const Cluster& cluster, const GangAsk& gang);

// Whether the pod affinity and spread rules admit each member after those before it, which is the
// order in which kube-scheduler gets them. The placement must be allocated, and stays so.
bool meets_pod_rules(Cluster& cluster, const GangAsk& gang, std::span<const Allocation> placement);

// Picks nodes on which members with anti-affinity to each other can all run.
class ExclusiveDomains {
 public:
  explicit ExclusiveDomains(const Shape& shape);

  bool empty() const { return rules_.empty(); }
  // Marks the node's domains as taken. Returns false, and marks none, if one already was.
  bool take(NodeId node);

 private:
  std::vector<const PodCounts*> rules_;
  std::set<std::pair<const PodCounts*, int>> taken_;
};

}  // namespace weft
