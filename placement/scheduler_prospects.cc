// Answers for people who ask. They leave every decision as it was.
#include <algorithm>

#include "placement/scheduler.h"

namespace weft {

bool Scheduler::is_in_line(const Gang& gang) {
  const auto member = std::ranges::find_if(gang.members, &Pod::waits);
  return member != gang.members.end() && is_cured_by_waiting((*member)->reason());
}

Prospect Scheduler::foresee(const std::string& key, Time now) {
  Gang& gang = gangs_.at(key);
  const RollCall roll(gang);
  gang.is_fenced =
      reservation_ && reservation_->gang != &gang && must_respect_reservation(gang, roll, now);
  Prospect prospect{.why = explain(gang, roll, cluster_.stamp())};
  const std::optional<GangAsk> ask = objection_to(gang, roll) ? std::nullopt : roll.ask_for_next();
  if (!ask || !is_cured_by_waiting(prospect.why.reason)) return prospect;

  // Those that the order puts before the one with the reservation cannot use their turn.
  const Gang* first = reservation_ ? reservation_->gang : nullptr;
  if (first != nullptr) prospect.place_in_line = prospect.length_of_line = 1;
  FairOrder order(books_.accounts(), waiting_);
  while (const Gang* each = order.next()) {
    if (each == first) continue;
    if (each == &gang || is_in_line(*each)) ++prospect.length_of_line;
    if (each == &gang) prospect.place_in_line = prospect.length_of_line;
  }

  if (gang.preemption) {
    foresee_preemption(gang, prospect, now);
    return prospect;
  }

  const bool is_first = first == &gang;
  gang.is_fenced = false;  // The question is when there is room, whoever then takes it.
  const std::optional<Reservation> wait =
      is_first ? reservation_ : find_reservation(gang, *ask, now);
  if (!wait) return prospect;
  prospect.room_by = wait->start;
  prospect.is_promised = is_first && !wait->room.empty();
  for (const Pod* pod : books_.all_tenants()) {
    const auto has_backfilled = [&](const Claim& room) {
      return room.node == pod->claim->node && !(room.gpus & pod->claim->gpus).empty();
    };
    if (wait->awaited.contains(pod->arrival) || std::ranges::any_of(wait->room, has_backfilled)) {
      prospect.blockers.push_back(pod);
    }
  }
  return prospect;
}

void Scheduler::foresee_preemption(const Gang& gang, Prospect& prospect, Time now) const {
  std::set<NodeId> nodes;
  for (const Claim& claim : gang.preemption->room) nodes.insert(claim.node);
  prospect.is_promised = true;
  prospect.room_by = now;
  for (const auto& [arrival, pod] : books_.departing()) {
    if (pod->eviction.for_gang != gang.key && !nodes.contains(pod->claim->node)) continue;
    prospect.blockers.push_back(pod);
    prospect.room_by = std::max(prospect.room_by, pod->ends_by(now));
  }
}

Rationale Scheduler::justify(std::span<const Pod* const> members) {
  return find_rationale(cluster_, planner_, members);
}

}  // namespace weft
