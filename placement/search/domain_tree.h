// Which members of a gang must share a network domain. The gang, each role that has a topology and
// each segment is a group, and a group's domain lies within its parent's.
#pragma once

#include <optional>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"

namespace weft {

class DomainTree {
 public:
  using Index = std::size_t;
  static constexpr Index kGang = 0;

  struct Group {
    Index parent = kGang;
    // The depths to try in turn: the preferred one if it is narrower, and then the required one.
    std::vector<std::size_t> depths;
    std::optional<DomainId> pin;  // The node of a peer that ties the group to its domain.
    std::vector<Index> children;  // The most constrained come first. Each has members.
    // These are indices into GangAsk::members. `own` leaves out the members of its children.
    std::vector<std::size_t> own;
    std::vector<std::size_t> all;
    std::int64_t gpus = 0;
  };

  // The arguments must outlive the tree.
  DomainTree(const Cluster& cluster, const Network& network, const GangAsk& gang);

  const Group& operator[](Index index) const { return groups_[index]; }
  std::size_t size() const { return groups_.size(); }
  Index group_of(std::size_t member) const { return group_of_[member]; }
  std::size_t required_depth() const { return groups_[kGang].depths.back(); }

  // A helper is a member without GPUs, in a gang that has some. It does not count toward the gang's
  // span, and is in no segment.
  bool is_helper(const Request& request) const {
    return request.resources.gpus == 0 && groups_[kGang].gpus > 0;
  }
  // Where a helper with no role may go, if the gang is in `domain`. It must stay in the gang's
  // required domain, unless it can use no node with that level's label, as on a CPU pool.
  DomainId scope_of_helper(const Request& request, DomainId domain) const;

 private:
  Index add_group(Index parent, const LevelName& required, const LevelName& preferred);
  bool is_in_a_required_domain(const Node& node) const;
  void pin(Index index, const Peer& peer);
  void order_children();

  const Cluster& cluster_;
  const Network& network_;
  std::vector<Group> groups_;
  std::vector<Index> group_of_;
};

}  // namespace weft
