// The shortlist for a preemption. It prices pods as candidates.h does, as far as a VictimIndex can.
#pragma once

#include "placement/actions/candidates.h"
#include "placement/actions/shortlist.h"

namespace weft {

// What stood in the way of a victim search, anywhere in the cluster.
struct Hindrances {
  bool has_candidates = false;
  bool has_pdbs = false;
  Time more_at = kNever;  // When the next pod's protection ends.
};

class EvictionShortlister {
 public:
  EvictionShortlister(const State& state, const Reservations& reservations, Admission& admission,
                      VictimIndex& index)
      : state_(state), reservations_(reservations), admission_(admission), index_(index) {}

  // It adds to `hindrances`.
  Shortlist make(const Gang& preemptor, const GangAsk& ask, const EvictionRules& rules,
                 Hindrances& hindrances, Time now, Extent extent,
                 const std::optional<Price>& at_most = {}) const;

 private:
  const State& state_;
  const Reservations& reservations_;
  Admission& admission_;
  VictimIndex& index_;
};

// Whether the victims cost about what the shortlist led to expect. If not, others may be cheaper.
bool is_as_estimated(const Price& price, const Shortlist& shortlist);

}  // namespace weft
