// The victims taken so far to make capacity in one domain. Their capacity and quota are free until
// this is destroyed. It nests as a Trial does.
#pragma once

#include <functional>
#include <set>

#include "placement/search/victim_pool.h"

namespace weft {

class VictimTrial {
 public:
  using Index = VictimPool::Index;

  VictimTrial(VictimPool& pool, DomainId domain)
      : pool_(pool), domain_(domain), trial_(pool.cluster()) {}
  ~VictimTrial() { pool_.marks().unmark(victims_); }
  VictimTrial(const VictimTrial&) = delete;
  VictimTrial& operator=(const VictimTrial&) = delete;

  VictimPool& pool() const { return pool_; }
  DomainId domain() const { return domain_; }
  std::span<const Index> victims() const { return victims_; }

  // Takes the candidate and its followers, unless one of them is protected.
  bool take(Index index);
  // Reprieves each victim that `can_reprieve` accepts, the most expensive first, but no follower of
  // a victim that remains. It is called with the victim's quota charged again, and allocates the
  // victim's capacity in the Trial, which is kept if it returns true.
  void reprieve_if(const std::function<bool(Index, Trial&)>& can_reprieve);

  // These put the gang's own members on the freed capacity for a while.
  void allocate(const Allocation& member) { trial_.allocate(member); }
  void release(const Allocation& member) { trial_.release(member); }
  // Where the planner would put the gang now.
  std::optional<std::vector<Allocation>> place() const;

  // The nodes of the domain, as leaves of the network.
  Network::Run leaves() const;
  std::optional<DomainId> find_leaf(NodeId node) const;
  std::set<DomainId> leaves_under(std::span<const Index> candidates) const;
  int count_slots(const Shape& shape) const;

 private:
  VictimPool& pool_;
  const DomainId domain_;
  Trial trial_;
  std::vector<Index> victims_;
};

}  // namespace weft
