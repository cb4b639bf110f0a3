#include "placement/actions/queue_heads.h"

#include <algorithm>

namespace weft {
namespace {

bool yields_to_guarantee(const Reservation& head, const Gang& gang, bool has_precedence,
                         const State& state) {
  const Accounts& accounts = state.accounting().accounts();
  if (!accounts.tree().has_guarantees() || (head.is_firm && head.is_guaranteed)) return false;
  // Its own queue's later work passes that head, and would pass the gang for ever if the gang did
  // not.
  if (has_precedence && gang.is_overtaken && head.owner->queue != gang.queue) return true;
  // What counts is the gang's guarantee of the kinds of GPU that are reserved.
  std::vector<Dimensions> kinds;
  std::ranges::set_intersection(gang.gpu_kinds, head.gpu_kinds, std::back_inserter(kinds));
  GpuDemand demand = gang.next_demand();
  if (head.keeps_capacity() && !kinds.empty()) demand.kinds = kinds;
  const QueueId guarantor = accounts.find_guarantor(gang.queue, demand);
  if (guarantor == kNoQueue) return false;
  // A head that would borrow may never start, so a sibling waits behind it only for maxWait.
  return !accounts.tree().contains(guarantor, head.owner->queue) ||
         (has_precedence && !head.is_guaranteed && head.owner->queue != gang.queue);
}

bool yields_to_scavenger(const Reservation& head, const Gang& scavenger, const State& state) {
  const auto has_pdb = [&](const Pod* pod) { return !state.pdbs().covering(pod->spec).empty(); };
  return head.owner->may_evict(state.settings()) &&
         std::ranges::none_of(scavenger.members, has_pdb);
}

bool yields(const Reservation& head, const Gang& gang, bool has_precedence, const State& state,
            const Reservations& reservations) {
  if (head.keeps_capacity() &&
      reservations.windows().is_on_unused_booking(head, gang.queue, state.accounting().now())) {
    return true;
  }
  return gang.is_scavenger ? yields_to_scavenger(head, gang, state)
                           : yields_to_guarantee(head, gang, has_precedence, state);
}

// Of two heads, only one is ever bound by the other. Otherwise each would plan around the other's
// last plan, and neither plan would last.
bool is_ahead(const Reservation& head, const Gang& gang, bool has_precedence, const Cycle& cycle,
              const State& state, const Reservations& reservations) {
  const Gang& owner = *head.owner;
  const bool may_override = owner.queue != gang.queue;
  // By fair share, a queue's small gangs could pass a large one in turn, one in each maxWait.
  if (may_override && has_precedence && head.has_precedence && gang.sort_key.is_new &&
      owner.sort_key.is_new) {
    return std::pair(owner.sort_key.created, owner.sort_key.arrival) <
           std::pair(gang.sort_key.created, gang.sort_key.arrival);
  }
  if (!cycle.has_passed(owner)) {
    return may_override && head.has_precedence && !has_precedence && gang.sort_key.is_new;
  }
  if (!may_override || !has_precedence || head.has_precedence || !owner.sort_key.is_new) {
    return true;
  }
  const Reservation* own = reservations.find(gang, Reservation::Kind::queue_head);
  return head.is_guaranteed && (own == nullptr || yields_to_guarantee(*own, owner, false, state));
}

}  // namespace

HeadsAhead list_heads_ahead(const Gang& gang, bool has_precedence, const Cycle& cycle,
                            const State& state, const Reservations& reservations, Heads which) {
  const QueueTree& tree = state.accounting().tree();
  const QueueId top = tree[gang.queue].path.back();
  HeadsAhead heads;
  for (const Reservation& head : reservations.all(Reservation::Kind::queue_head)) {
    if (which == Heads::related && head.is_for_quota && !tree.contains(top, head.owner->queue)) {
      continue;
    }
    if (head.owner == &gang || !is_ahead(head, gang, has_precedence, cycle, state, reservations)) {
      continue;
    }
    (yields(head, gang, has_precedence, state, reservations) ? heads.yielding : heads.binding)
        .push_back(&head);
  }
  return heads;
}

std::vector<const Reservation*> list_heads_keeping_capacity_from(const Gang& gang,
                                                                 const Cycle& cycle,
                                                                 const State& state,
                                                                 const Reservations& reservations) {
  std::vector<const Reservation*> heads;
  for (const Reservation& head : reservations.all(Reservation::Kind::queue_head)) {
    if (head.keeps_capacity() && is_ahead(head, gang, false, cycle, state, reservations) &&
        !yields(head, gang, false, state, reservations)) {
      heads.push_back(&head);
    }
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
