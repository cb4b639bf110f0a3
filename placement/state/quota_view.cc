#include "placement/state/quota_view.h"

#include <algorithm>
#include <utility>

namespace weft {

Charge find_lacking(const Charge& charge, const Accounts& accounts) {
  Charge lacking{charge.scope, {}, /*limits_only=*/true};
  const Headroom headroom = accounts.headroom(charge.scope);
  for (const Headroom::Bound& bound : headroom.bounds()) {
    if (bound.is_guarantee) continue;
    const Dimension dimension = bound.dimension;
    lacking.amounts.set(dimension, std::clamp(-bound.left(), lacking.amounts[dimension],
                                              charge.amounts[dimension]));
  }
  return lacking;
}

QuotaView::QuotaView(Reservations& reservations, const Gang& gang)
    : reservations_(reservations),
      surge_(reservations.state_, reservations.state_.accounting().accounts(), gang) {
  HeadSet heads = gang.respected;
  const Reservation* preemption = reservations_.find(gang, Kind::preemption);
  Statement without_victims = reservations_.state_.open_statement();
  if (preemption != nullptr) {
    heads.insert(preemption->respected.begin(), preemption->respected.end());
  }
  const Accounts& accounts = reservations_.state_.accounting().accounts();
  if (preemption != nullptr && !accounts.headroom(gang.scope()).bounds().empty()) {
    waive_later_preemptions(*preemption);
    for (const Pod* pod : reservations_.state_.accounting().departing_near(gang.queue)) {
      if (pod->is_victim_of(gang)) without_victims.refund(pod->entry.charge);
    }
  }
  // A head's quota counts only toward limits, so it binds only under its own top-level queue.
  const QueueId top = accounts.tree()[gang.queue].path.back();
  for (const Reservation* head : reservations_.list_heads(heads)) {
    if (!accounts.tree().contains(top, head->owner->queue)) continue;
    charge_head(*head, /*only_what_is_free=*/preemption != nullptr);
  }
  reservations_.for_each_chargeable(gang, [&](Reservation& own) { reservations_.unpost(own); });
  reservations_.viewer_ = &gang;
}

// A later preemptor may count on the quota of pods that have yet to leave, but not on this one's.
void QuotaView::waive_later_preemptions(const Reservation& own) {
  Accounts& accounts = reservations_.state_.accounting().accounts();
  const QueueId top = accounts.tree()[own.owner->queue].path.back();
  const auto order = [](const Reservation& each) {
    return std::pair(each.from, each.owner->sort_key.arrival);
  };
  for (const Reservation& other : reservations_.all(Kind::preemption)) {
    if (!accounts.tree().contains(top, other.owner->queue) || order(other) <= order(own)) continue;
    accounts.remove(waived_.emplace_back(find_lacking(other.charge, accounts)));
  }
}

// Beside a preemptor, a head keeps only the quota that it kept when the victims were chosen.
void QuotaView::charge_head(const Reservation& head, bool only_what_is_free) {
  Accounts& accounts = reservations_.state_.accounting().accounts();
  // The queue head may already be charged for a part of what it needs.
  Amounts charged;
  reservations_.for_each_chargeable(*head.owner,
                                    [&](Reservation& each) { charged += each.charge.amounts; });
  Charge& rest = reservations_.heads_charged_[head.owner->sort_key.arrival] = head.charge;
  rest.amounts = rest.amounts.beyond(charged);
  accounts.add(rest);
  if (!only_what_is_free) return;
  const Charge lacking = find_lacking(rest, accounts);
  accounts.remove(lacking);
  rest.amounts = rest.amounts.beyond(lacking.amounts);
}

QuotaView::~QuotaView() {
  for (const auto& [arrival, charge] : std::exchange(reservations_.heads_charged_, {})) {
    reservations_.state_.accounting().accounts().remove(charge);
  }
  for (const Charge& each : waived_) reservations_.state_.accounting().accounts().add(each);
  reservations_.refunds_.clear();
  const Gang& gang = *std::exchange(reservations_.viewer_, nullptr);
  reservations_.for_each_chargeable(gang, [&](Reservation& own) { reservations_.post(own); });
}

}  // namespace weft
