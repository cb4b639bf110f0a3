// While a QuotaView exists, the accounts are as one gang must see them: its own reservations are
// not charged, since they are its own to use, and those of the queue heads that it respects are.
#pragma once

#include <vector>

#include "placement/state/reservations.h"
#include "placement/state/surge_allowance.h"

namespace weft {

class [[nodiscard]] QuotaView {
 public:
  QuotaView(Reservations& reservations, const Gang& gang);
  ~QuotaView();
  QuotaView(const QuotaView&) = delete;
  QuotaView& operator=(const QuotaView&) = delete;

 private:
  using Kind = Reservation::Kind;

  void waive_later_preemptions(const Reservation& own);
  void charge_head(const Reservation& head, bool only_what_is_free);

  Reservations& reservations_;
  const SurgeAllowance surge_;
  std::vector<Charge> waived_;
};

// The part of a reservation's charge that takes its queue past a limit. It must have been added.
Charge find_lacking(const Charge& charge, const Accounts& accounts);

}  // namespace weft
