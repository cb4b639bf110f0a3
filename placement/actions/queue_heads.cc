#include "placement/actions/queue_heads.h"

#include <algorithm>

namespace weft {
namespace {

bool is_ahead(const Reservation& head, const Gang& gang, bool has_precedence, const Cycle& cycle) {
  const bool is_same_queue = head.owner->queue == gang.queue;
  const Gang& owner = *head.owner;
  // By fair share, a queue's small gangs could pass a large one in turn, one in each maxWait.
  if (has_precedence && head.has_precedence && !is_same_queue && gang.sort_key.is_new &&
      owner.sort_key.is_new) {
    return std::pair(owner.sort_key.created, owner.sort_key.arrival) <
           std::pair(gang.sort_key.created, gang.sort_key.arrival);
  }
  if (!cycle.has_passed(owner)) {
    return head.has_precedence && !has_precedence && !is_same_queue && gang.sort_key.is_new;
  }
  return !has_precedence || head.has_precedence || is_same_queue || head.is_guaranteed ||
         !owner.sort_key.is_new;
}

bool yields_to_guarantee(const Reservation& head, const Gang& gang, const State& state) {
  const Accounts& accounts = state.accounting().accounts();
  if (!accounts.tree().has_guarantees() || (head.is_firm && head.is_guaranteed)) return false;
  // What counts is the gang's guarantee of the kinds of GPU that are reserved.
  std::vector<Dimensions> kinds;
  std::ranges::set_intersection(gang.gpu_kinds, head.gpu_kinds, std::back_inserter(kinds));
  GpuDemand demand = gang.next_demand();
  if (head.keeps_capacity() && !kinds.empty()) demand.kinds = kinds;
  const QueueId guarantor = accounts.find_guarantor(gang.queue, demand);
  return guarantor != kNoQueue && !accounts.tree().contains(guarantor, head.owner->queue);
}

bool yields_to_scavenger(const Reservation& head, const Gang& scavenger, const State& state) {
  const auto has_pdb = [&](const Pod* pod) { return !state.pdbs().covering(pod->spec).empty(); };
  return head.owner->may_evict(state.settings()) &&
         std::ranges::none_of(scavenger.members, has_pdb);
}

}  // namespace

HeadsAhead list_heads_ahead(const Gang& gang, bool has_precedence, const Cycle& cycle,
                            const State& state, const Reservations& reservations) {
  HeadsAhead heads;
  for (const Reservation& head : reservations.all(Reservation::Kind::queue_head)) {
    if (head.owner == &gang || !is_ahead(head, gang, has_precedence, cycle)) continue;
    const bool yields = gang.is_scavenger ? yields_to_scavenger(head, gang, state)
                                          : yields_to_guarantee(head, gang, state);
    (yields ? heads.yielding : heads.binding).push_back(&head);
  }
  return heads;
}

HeadSet list_delayed(std::span<const Reservation* const> heads, Duration stay, Time now) {
  HeadSet delayed;
  for (const Reservation* head : heads) {
    if (head->is_delayed_by(now, stay)) delayed.insert(head->owner->sort_key.arrival);
  }
  return delayed;
}

}  // namespace weft
