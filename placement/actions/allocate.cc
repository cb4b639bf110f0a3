#include "placement/actions/allocate.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "placement/actions/shortlist.h"
#include "placement/actions/topology_wait.h"

namespace weft {
namespace {

// The greatest count for which `fits` holds, given that it holds for `least` and not for
// `too_many`.
template <class Fits>
std::size_t find_most(std::size_t least, std::size_t too_many, const Fits& fits) {
  while (too_many - least > 1) {
    const std::size_t middle = std::midpoint(least, too_many);
    (fits(middle) ? least : too_many) = middle;
  }
  return least;
}

// A part of a segment is of no use, unless the minimum needs it.
std::size_t round_down_to_segment(std::size_t count, std::size_t at_least, const GangStatus& status,
                                  std::span<Pod* const> members) {
  const std::vector<Ask> asks = status.ask_for(members).members;
  const auto size = static_cast<std::size_t>(status.layout().segment_size);
  const std::size_t floor = status.needed() > std::ssize(status.holders()) ? at_least : 0;
  while (size > 0 && count > floor &&
         asks[count].ordinal / size == asks[count - 1].ordinal / size) {
    --count;
  }
  return count;
}

// Each placed member uses up one reservation of its stage: its own, if it has one. This allocates
// the other reservations again, except those of stages that were just reserved anew, and returns
// them.
std::vector<Reservation> keep_unused(std::span<const Reservation> all, int stage,
                                     std::span<Pod* const> placed,
                                     std::span<const int> renewed_stages, const Cluster& cluster,
                                     Statement& statement) {
  std::vector<Reservation> kept;
  if (all.empty()) return kept;
  std::set<Rank> ranks;
  for (const Pod* pod : placed) ranks.insert(pod->membership().rank);
  std::vector<std::reference_wrapper<const Reservation>> reserved(all.begin(), all.end());
  std::ranges::stable_partition(
      reserved, [&](const Reservation& each) { return !each.rank || !ranks.contains(*each.rank); });
  auto unused = std::ranges::count(all, stage, &Reservation::stage) - std::ssize(placed);
  for (const Reservation& member : reserved) {
    const Allocation& allocation = member.allocations.front();
    const bool is_renewed = std::ranges::count(renewed_stages, member.stage) > 0;
    if (is_renewed || !is_still_free(cluster[allocation.node], allocation)) continue;
    if (member.stage == stage && unused-- <= 0) continue;
    statement.allocate(allocation);
    kept.push_back(member);
  }
  return kept;
}

// Returns the scope that keeps the gang on the models that its queue is guaranteed, if it could
// also get others, where it would be reclaimed. A pod's own preference for nodes comes first.
std::optional<QuotaScope> prefer_guaranteed_models(const Gang& gang, const Pod& member,
                                                   const Accounts& accounts) {
  if (gang.gpu_kinds.size() < 2 || gang.is_scavenger ||
      !member.spec.request.rules.preferred.empty()) {
    return std::nullopt;
  }
  const QueueId guarantor = accounts.find_guarantor(gang.queue, gang.next_demand());
  if (guarantor == kNoQueue || accounts.guarantee_use(guarantor).named_models() == 0) {
    return std::nullopt;
  }
  return QuotaScope{gang.queue, gang.non_preemptible, guarantor};
}

// Whether pods have yet to leave before the preemptor's capacity is free.
bool awaits_departures(const Reservation& preemption, const Accounting& accounting, Time now) {
  return std::ranges::any_of(accounting.departing() | std::views::values, [&](const Pod* pod) {
    const bool is_still_to_go = pod->is_victim_of(*preemption.owner) && is_still_to_evict(pod);
    return is_still_to_go || (pod->is_leaving(now) && preemption.is_on(pod->allocation->node));
  });
}

// Tries first away from the nodes on which the gang has failed, and then within its guarantee.
std::optional<std::vector<Allocation>> place_by_preference(
    Admission& admission, GangAsk ask, const Gang& gang,
    const std::optional<QuotaScope>& within_guarantee) {
  if (!gang.failed_nodes.empty()) {
    GangAsk elsewhere = ask;
    for (Ask& member : elsewhere.members) {
      if (member.rejected.empty()) member.rejected = gang.failed_nodes;
    }
    if (auto placement = admission.place(std::move(elsewhere), gang.scope())) return placement;
  }
  if (within_guarantee) {
    if (auto placement = admission.place(ask, *within_guarantee)) return placement;
  }
  return admission.place(std::move(ask), gang.scope());
}

}  // namespace

ActionResult Allocate::run(Attempt& attempt, Cycle& cycle) {
  Gang& gang = attempt.gang;
  const GangStatus& status = attempt.status;
  gang.domain_wait.reset();
  incomplete_.review_reservations(gang, status, cycle.now);
  if (gang.gate.is_open() || cycle.now < gang.owner_expected_until()) {
    return ActionResult::try_next_action;
  }

  const bool is_ready = !status.find_obstacle(admission_.planner());
  const bool is_placed = is_ready && place(attempt, cycle.now);
  if (gang.domain_wait) gang.retry_at = std::min(gang.retry_at, gang.domain_wait->until);
  if (!is_placed) {
    release_holds(gang, status.stage(), cycle.now);
    // The reservations for later stages go with the holds of the first.
    incomplete_.review_reservations(gang, status, cycle.now);
  }
  const bool all_are_here =
      is_ready && std::ssize(status.available()) + std::ssize(status.holders()) >= status.needed();
  incomplete_.review_partial_bind(gang, status, all_are_here && !is_placed, cycle.now);

  if (is_ready && !status.has_reservation(Reservation::Kind::preemption)) {
    if (auto unmet = find_unmet(gang, cycle.now)) attempt.unmet.emplace(*std::move(unmet));
  }
  return ActionResult::try_next_action;
}

bool Allocate::place(Attempt& attempt, Time now) {
  Gang& gang = attempt.gang;
  const GangStatus& status = attempt.status;
  if (status.available().empty()) return hold_minimum(attempt, status, now);
  const auto try_beside = [&](const HeadSet& heads) {
    withhold(gang, status, heads, now);
    return hold_minimum(attempt, status, now);
  };
  // A preemptor sorts ahead of the queue heads. That must not let one that was behind a head take
  // the head's capacity in place of what its victims are about to free.
  const Reservation* preemption = reservations_.find(gang, Reservation::Kind::preemption);
  HeadSet avoided = attempt.avoided;
  if (preemption != nullptr) {
    avoided.insert(preemption->respected.begin(), preemption->respected.end());
  }
  // A failed try would release the members' holds, and the next try would take them again for ever.
  if (avoided != gang.respected && status.holders().empty()) {
    const bool is_placed = try_beside(avoided);
    const bool must_wait = preemption != nullptr && !preemption->respected.empty() &&
                           awaits_departures(*preemption, state_.accounting(), now);
    if (must_wait || std::ranges::any_of(gang.members, &Pod::holds)) return is_placed;
  }
  if (gang.respected.empty() || !gang.name.empty()) return try_beside(gang.respected);

  // Behind a queue head each try may change what is withheld, so equivalent pods share a failure.
  if (queue_.find_failure(Search::placement, gang, status, now) != nullptr) return false;
  if (try_beside(gang.respected)) return true;
  if (status.available().empty() || !status.holders().empty()) return false;
  const GangSize size = GangSize::of(status, status.longest_stay(state_));
  FailedSearch failure = queue_.describe_failure(Search::placement, gang, size, now);
  if (!admission_.is_within_limits({gang.next_demand().parts, 0, 0}, gang.scope())) {
    failure.size = {};
  }
  queue_.add_failure(gang, status, std::move(failure));
  return false;
}

// Preemptions may be many, and change all the time. So beside them, capacity is withheld only on
// the nodes where the gang has room, if no other node bears on its placement.
void Allocate::withhold(const Gang& gang, const GangStatus& status, const HeadSet& heads,
                        Time now) {
  std::vector<int> later_stages;
  if (reservations_.all(Reservation::Kind::preemption).empty() || !status.holders().empty() ||
      status.has_reservation(Reservation::Kind::member) ||
      !is_local(status.ask_for(status.available(), &later_stages), state_.cluster())) {
    reservations_.withhold_from(gang, heads, now);
    return;
  }
  reservations_.stop_withholding();
  const NodeBits& open = admission_.planner().nodes().of(status.available()[0]->spec.request).open;
  if (open.size() > 0) reservations_.withhold_on(open, &gang, heads, gang.windows, now);
}

// Holds capacity for the members that the gate needs, and for as many more as fit.
bool Allocate::hold_minimum(Attempt& attempt, const GangStatus& status, Time now) {
  const auto lacking = static_cast<std::size_t>(
      std::max(status.needed() - static_cast<int>(status.holders().size()), 0));
  std::vector<Pod*> members = status.available();
  if (members.size() < lacking) return false;
  if (status.roles() != nullptr) {
    return hold_roles(attempt, status, now) || replan_holders(attempt, status, now);
  }

  if (lacking == 0) {
    // Each request is tried by itself, so that a member that fits never waits for one that does
    // not.
    while (!members.empty() && attempt.turn > 0) {
      const Request& request = members.front()->spec.request;
      std::vector<Pod*> alike;
      std::erase_if(members, [&](Pod* pod) {
        return pod->spec.request == request && alike.emplace_back(pod) != nullptr;
      });
      hold_offered_first(attempt, status, alike, 1, now);
    }
    return true;
  }
  if (hold_offered_first(attempt, status, members, lacking, now)) return true;

  // The minimum can do without a GPU member that fits nowhere, if other members can stand in.
  const auto fits_nowhere = [&](const Pod* pod) {
    const Request& request = pod->spec.request;
    return request.resources.gpus > 0 && !admission_.planner().fits_somewhere(request);
  };
  if (members.size() > lacking && std::erase_if(members, fits_nowhere) > 0 &&
      members.size() >= lacking && hold_offered_first(attempt, status, members, lacking, now)) {
    return true;
  }
  return replan_holders(attempt, status, now);
}

// The same for a gang whose roles have minimums.
bool Allocate::hold_roles(Attempt& attempt, const GangStatus& status, Time now) {
  const auto hold_all = [&](const std::vector<Pod*>& members) {
    return hold_offered_first(attempt, status, members, members.size(), now);
  };
  if (status.needed() > std::ssize(status.holders())) {
    // If all members can start, they choose their domains together.
    const std::vector<Pod*>& all = status.available();
    const bool may_all_start = all.size() <= attempt.turn &&
                               std::ranges::max(status.roles()->list_shortfalls_at_best()) == 0;
    if (may_all_start && hold_all(all)) return true;
    if (std::ranges::none_of(status.list_ways_to_start(), hold_all)) return false;
  }
  constexpr int kMaxFailedAdditions = 32;
  int failures = 0;
  const GangStatus current(attempt.gang, reservations_);
  for (const Addition& each : list_additions(*current.roles())) {
    if (attempt.turn == 0 || failures == kMaxFailedAdditions) break;
    const std::size_t at_least = each.is_whole ? each.members.size() : 1;
    failures += hold_offered_first(attempt, current, each.members, at_least, now) ? 0 : 1;
  }
  return true;
}

// The members at the gate cannot move, but those on their way to it can be planned again.
bool Allocate::replan_holders(Attempt& attempt, const GangStatus& status, Time now) {
  bool has_requeued = false;
  for (Pod* pod : status.holders()) {
    if (pod->phase == Phase::at_gate) continue;
    reconciler_.requeue(*pod, "its gang is being planned again", now);
    reconciler_.reconcile(*pod, now);
    has_requeued = true;
    ++attempt.turn;
  }
  if (!has_requeued) return false;
  // A queue head may have been waiting for the capacity that they held.
  reservations_.invalidate_withheld();
  reservations_.withhold_from(attempt.gang, attempt.gang.respected, now);
  return hold_minimum(attempt, GangStatus::refresh(attempt.gang, reservations_), now);
}

// Tries the nodes that kube-scheduler has just offered for a member, and then all nodes.
bool Allocate::hold_offered_first(Attempt& attempt, const GangStatus& status,
                                  const std::vector<Pod*>& members, std::size_t at_least,
                                  Time now) {
  if (hold_most(attempt, status, members, at_least, now)) return true;
  const bool was_narrowed =
      std::ranges::any_of(members, [](const Pod* pod) { return pod->offered.has_value(); });
  for (Pod* pod : members) pod->offered.reset();
  return was_narrowed && hold_most(attempt, status, members, at_least, now);
}

// Holds capacity for the longest prefix of `members` that fits, if that has `at_least` members.
bool Allocate::hold_most(Attempt& attempt, const GangStatus& status, std::vector<Pod*> members,
                         std::size_t at_least, Time now) {
  Gang& gang = attempt.gang;
  const Layout& layout = status.layout();
  const auto segment = static_cast<std::size_t>(std::max(layout.segment_size, 1));
  const std::size_t turn = (std::max(at_least, attempt.turn) + segment - 1) / segment * segment;
  // A gang that has yet to choose its domain chooses one for all its members that fit.
  const bool chooses_domain = status.holders().empty() && !status.is_running() &&
                              (layout.required || layout.preferred || !layout.role_levels.empty());
  if (!chooses_domain) members.resize(std::min(members.size(), turn));
  Statement statement = reservations_.view_for(gang);
  std::vector<int> later_stages;
  const std::optional<QuotaScope> within_guarantee =
      prefer_guaranteed_models(gang, *members.front(), admission_.accounts());
  const auto stated = gang.largest_member().stated_runtime_in(state_.queue_of(gang));
  const auto ask_for_first = [&](std::size_t count) {
    return status.ask_for(std::span(members).first(count), &later_stages);
  };
  const auto place_first = [&](std::size_t count) {
    GangAsk ask = ask_for_first(count);
    ask.run = {now, stated ? now + *stated : kNever};
    ask.replicas = state_.replicas_of(*members.front());
    return place_by_preference(admission_, std::move(ask), gang, within_guarantee);
  };
  const auto fits = [&](std::size_t count) {
    const Statement probe = state_.open_statement();
    return place_first(count).has_value();
  };

  auto allocations = place_first(members.size());
  if (!allocations) {
    if (at_least == members.size() || !fits(at_least)) return false;
    const std::size_t most = find_most(at_least, members.size(), fits);
    members.resize(round_down_to_segment(most, at_least, status, members));
    if (members.empty()) return false;
    allocations = place_first(members.size());
    if (!allocations) return false;
  }
  gang.domain_wait.reset();
  if (members.size() > 1) {
    gang.domain_wait = TopologyWait(gang, status, state_, admission_.planner())
                           .decline(ask_for_first(members.size()), *allocations,
                                    reservations_.find(gang, Reservation::Kind::queue_head), now);
    if (gang.domain_wait) return false;
  }
  for (; members.size() > turn; members.pop_back()) {
    const auto surplus = allocations->begin() + std::ssize(members) - 1;
    statement.take_back(*surplus);
    allocations->erase(surplus);
  }
  attempt.turn -= std::min(attempt.turn, members.size());

  std::vector<Reservation> reserved =
      keep_unused(reservations_.of(gang, Reservation::Kind::member), status.stage(), members,
                  later_stages, state_.cluster(), statement);
  for (std::size_t i = 0; i < later_stages.size(); ++i) {
    reserved.push_back({.kind = Reservation::Kind::member,
                        .owner = &gang,
                        .allocations = {(*allocations)[members.size() + i]},
                        .stage = later_stages[i]});
  }
  reservations_.commit_members(gang, std::move(reserved), statement);
  hold(gang, status, members, *allocations, now);
  return true;
}

void Allocate::hold(Gang& gang, const GangStatus& status, std::span<Pod* const> members,
                    std::span<Allocation> allocations, Time now) {
  const Duration stay = status.longest_stay(state_);
  bool is_on_a_head = false;
  // A gang may take the capacity of a queue head that it need not respect, and so may delay it.
  reservations_.mark_heads_stale([&](const Reservation& head) {
    const auto is_there = [&](const Allocation& each) { return head.is_on(each.node); };
    if (gang.respected.contains(head.owner->sort_key.arrival) ||
        std::ranges::none_of(allocations, is_there)) {
      return false;
    }
    is_on_a_head = true;
    return head.from == kNever || stay > head.from - now;
  });
  if (is_on_a_head || gang.respected.empty()) reservations_.invalidate_withheld();
  for (std::size_t i = 0; i < members.size(); ++i) {
    reconciler_.hold(*members[i], std::move(allocations[i]), now);
  }
}

void Allocate::release_holds(Gang& gang, int stage, Time now) {
  for (Pod* pod : gang.members) {
    if (!pod->holds() || pod->membership().stage != stage) continue;
    reconciler_.requeue(*pod, "its gang cannot start whole", now);
    reconciler_.reconcile(*pod, now);
  }
}

// Returns nothing if freeing or reserving capacity would be of no use to the gang now.
std::optional<Attempt::Unmet> Allocate::find_unmet(Gang& gang, Time now) {
  const auto is_starting = [](const Pod* pod) {
    return pod->holds() || pod->phase == Phase::binding;
  };
  if (!gang.has_waiting_members() || std::ranges::any_of(gang.members, is_starting)) {
    return std::nullopt;
  }
  const auto is_delegating = [](const Pod* pod) {
    return pod->waits() && pod->has_delegated_claim();
  };
  if (std::ranges::any_of(gang.members, is_delegating)) return std::nullopt;
  if (gang.preemption_backoff.is_waiting(now)) {
    gang.retry_at = std::min(gang.retry_at, gang.preemption_backoff.until());
    return std::nullopt;
  }
  GangStatus status = GangStatus::refresh(gang, reservations_);
  std::optional<GangAsk> ask = status.ask_for_next();
  if (!ask) return std::nullopt;
  return Attempt::Unmet{std::move(status), *std::move(ask)};
}

}  // namespace weft
