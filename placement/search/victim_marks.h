// Tracks which candidates a search has chosen as victims, and refuses those that a guarantee or a
// PodDisruptionBudget protects. A victim's queue is not charged for it. The cluster is not changed.
//
// Victims may be reclaimed if they can be evicted in some order in which each one's queue is still
// borrowing. Whether they can does not depend on the order in which they are marked. The victims
// of one gang go at once, except for an elastic preemptor. That takes them one by one and so leaves
// a minimum that is within its guarantee, or two elastic gangs would reclaim and grow in turn.
// Idle victims come first in that order, so that they never make busy work look borrowed.
#pragma once

#include <optional>
#include <set>

#include "placement/search/victim_ask.h"

namespace weft {

class VictimMarks {
 public:
  using Index = std::size_t;  // An index into VictimAsk::candidates.

  // Every victim must be unmarked before this is destroyed.
  VictimMarks(Accounts& accounts, const VictimAsk& ask);

  bool is_victim(Index index) const { return is_victim_[index]; }
  // Marks the candidate and its followers and appends them to `marked`, unless one is protected.
  bool mark(Index index, std::vector<Index>& marked);
  void unmark(std::span<const Index> some);
  // This checks nothing, so it is only for taking back a mark and then restoring it.
  void set_victim(Index index, bool is_victim);
  // The candidate that this one must be evicted with.
  std::optional<Index> leader_of(Index index) const { return leader_of_[index]; }
  bool has_refused() const { return has_refused_; }

  // Whether one of these victims took its queue below its guarantee when it was marked.
  bool any_partly_borrowed(std::span<const Index> victims) const;
  bool would_be_partly_borrowed(std::span<const Index> candidates);

 private:
  bool mark_one(Index index, std::vector<Index>& marked);
  Borrowed how_borrowed(Index index) const;
  std::vector<Index> list_related_victims(std::span<const Index> latest) const;
  std::vector<Index> list_gang(Index index) const;
  bool could_go_last(Index index, std::span<const Index> together);
  bool do_guarantees_allow(std::span<const Index> latest);
  bool has_legal_order(std::span<const Index> in_doubt, std::span<const Index> others);
  const Charge& charge_of(Index index) const { return ask_.candidates[index].charge; }

  Accounts& accounts_;
  const VictimAsk& ask_;
  std::vector<int> disruptions_allowed_;
  std::vector<Borrowed> borrowed_;
  std::vector<bool> is_victim_;
  std::vector<std::optional<Index>> leader_of_;
  std::set<std::pair<std::int64_t, Index>, std::greater<>> reclaimed_;  // The most GPUs first.
  bool has_refused_ = false;
};

}  // namespace weft
