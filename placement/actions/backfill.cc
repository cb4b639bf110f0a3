#include "placement/actions/backfill.h"

#include <algorithm>
#include <cmath>

#include "placement/actions/earliest_start.h"
#include "placement/actions/queue_heads.h"
#include "placement/actions/reservation_lapse.h"
#include "placement/actions/shortlist.h"
#include "placement/actions/start_around_windows.h"
#include "placement/actions/topology_wait.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

constexpr Duration kPlanLifetime = 20s;
// A better place matters less to a head that is not the first.
constexpr int kSlowerForLaterHeads = 4;

constexpr auto kHead = Reservation::Kind::queue_head;
// Each reservation idles GPUs and takes an attempt in every round, so their number is bounded: on
// the nodes or the limit that one gang waits for, and of each kind in the whole cluster.
constexpr int kMaxCompetingHeads = 2;
constexpr int kMaxHeads = 32;

bool share_a_node(const Reservation& one, const Reservation& other) {
  std::set<NodeId> nodes;
  for (const Allocation& each : one.allocations) nodes.insert(each.node);
  return std::ranges::any_of(other.allocations,
                             [&](const Allocation& each) { return nodes.contains(each.node); });
}

// Whether the owner of `own` could delay a head ahead of it, by starting as reserved.
bool delays_any(const Reservation& own, Duration stay, std::span<const Reservation* const> ahead) {
  return !own.is_for_quota && std::ranges::any_of(ahead, [&](const Reservation* other) {
    return other->keeps_capacity() && !own.planned_beside.contains(other->plan) &&
           other->is_delayed_by(own.from, stay) && share_a_node(own, *other);
  });
}

const Request& largest_request(const Gang& gang) { return gang.largest_member().spec.request; }

// A sample of the nodes is enough, since no gang's placement depends on the answer.
bool could_use_its_nodes(const Request& request, const Reservation& head, const Cluster& cluster) {
  const std::size_t stride = head.allocations.size() / 8 + 1;
  for (std::size_t i = 0; i < head.allocations.size(); i += stride) {
    if (could_ever_hold(cluster[head.allocations[i].node], request)) return true;
  }
  return false;
}

// For a reservation that a new search does not find. Waiting is of no use if the pods that it waits
// for are gone, or if work on other nodes has taken its quota for good.
bool is_worth_keeping(const Reservation& head, const Accounting& accounting) {
  if (head.is_for_quota) return false;
  const auto is_awaited = [&](const Pod* pod) { return head.awaited.contains(pod->arrival); };
  return std::ranges::any_of(accounting.all_pods(), is_awaited);
}

bool is_over_limit(const Reservation& head, const State& state) {
  const Amounts amounts = amounts_of(state.cluster(), head.allocations);
  return state.accounting()
      .accounts()
      .headroom(head.owner->scope())
      .find_breach(amounts)
      .has_value();
}

// Scavengers and idle jobs do not count, or one that came and went would each time open the head's
// GPUs to others.
bool lacks_quota(const Reservation& head, State& state) {
  if (!is_over_limit(head, state)) return false;
  Statement without_them = state.open_statement();
  for (const auto& [arrival, pod] : state.accounting().first_victims()) {
    if (gives_way(*pod, *head.owner, state)) without_them.refund(pod->entry.charge);
  }
  return is_over_limit(head, state);
}

// Whether later work of the gang's queue has started on the queue's guarantee since it was overdue.
bool is_overtaken_within_guarantee(const Gang& gang, State& state) {
  const Accounting& accounting = state.accounting();
  if (!accounting.tree().has_guarantees()) return false;
  const Time overdue = overdue_at(gang, state.settings());
  const Time since = gang.waiting_since();
  Statement without_them = state.open_statement();
  bool is_overtaken = false;
  for (const Pod* pod : accounting.list_up_to(gang.queue, gang.priority())) {
    const Charge& charge = pod->entry.charge;
    if (charge.limits_only || pod->phase != Phase::bound || pod->spec.created < since) continue;
    without_them.refund(charge);
    is_overtaken = is_overtaken || pod->spec.terms.bound_at >= overdue;
  }
  return is_overtaken &&
         accounting.accounts().find_guarantor(gang.queue, {1, gang.gpu_kinds}) != kNoQueue;
}

// A gang asks for other members once it has been scaled, or lacks another role.
bool is_for(const Reservation& head, const GangAsk& ask) {
  const auto suits = [](const Allocation& allocation, const Ask& member) {
    const std::int64_t gpus = member.request->resources.gpus;
    return gpus == 0 || gpus == allocation.resources.gpus;
  };
  return std::ranges::equal(head.allocations, ask.members, suits);
}

// The GPUs are rounded, so that the order in which they were added up makes no difference.
auto wait_of(const Reservation& head) {
  return std::tuple(head.status == Reservation::Status::far_off, head.from,
                    std::llround(head.awaited_gpus * 1e6));
}

}  // namespace

ActionResult Backfill::run(Attempt& attempt, Cycle& cycle) {
  // Members beyond the gang's minimum are not worth idling GPUs for.
  if (!attempt.unmet || attempt.unmet->status.shortfall(attempt.unmet->status.stage()) == 0 ||
      !reserve(attempt.gang, *attempt.unmet, attempt.may_displace_heads, cycle)) {
    return ActionResult::try_next_action;
  }
  cycle.heads.push_back(&attempt.gang);
  cycle.quota_heads += reservations_.find(attempt.gang, kHead)->is_for_quota ? 1 : 0;
  return ActionResult::done;
}

Cycle Backfill::pass_all_heads(Time now) const {
  Cycle cycle{.now = now};
  for (const Reservation& head : reservations_.all(kHead)) {
    cycle.heads.push_back(head.owner);
    cycle.quota_heads += head.is_for_quota ? 1 : 0;
  }
  return cycle;
}

// A gang that may use more nodes than the head has somewhere else to wait.
bool Backfill::competes(const Contender& contender, const Reservation& head) const {
  if (contender.is_over_limit) return head.owner->queue == contender.queue;
  return !head.is_for_quota && could_use_its_nodes(contender.request, head, state_.cluster()) &&
         usable_nodes_.of(contender.request).count <= head.usable_nodes;
}

// While a head has lapsed, the next gang would only idle the same GPUs in its place.
bool Backfill::has_place_for_head(const Contender& contender, const Cycle& cycle) const {
  if (contender.is_over_limit &&
      (cycle.quota_heads >= kMaxHeads || !has_place_for_quota_head(contender.queue))) {
    return false;
  }
  int for_capacity = 0;
  int competing = 0;
  for (const Gang* owner : cycle.heads) {
    if (contender.is_over_limit && owner->queue != contender.queue) continue;
    const Reservation& head = *reservations_.find(*owner, kHead);
    for_capacity += head.is_for_quota ? 0 : 1;
    const bool has_lapsed = head.status == Reservation::Status::lapsed;
    const bool is_ignored =
        head.status == Reservation::Status::far_off || (has_lapsed && contender.is_overdue);
    if (is_ignored || !competes(contender, head)) continue;
    const bool is_closed = (has_lapsed && head.not_before <= cycle.now) ||
                           cycle.blocking_heads.contains(owner->sort_key.arrival);
    competing += is_closed ? kMaxCompetingHeads : 1;
  }
  return (contender.is_over_limit || for_capacity < kMaxHeads) && competing < kMaxCompetingHeads;
}

// Only a gang whose own queue has such a head may displace one.
bool Backfill::has_place_for_quota_head(QueueId queue) const {
  int heads = 0;
  for (const Reservation& head : reservations_.all(kHead)) {
    if (!head.is_for_quota) continue;
    if (head.charge.scope.queue == queue) return true;
    ++heads;
  }
  return heads < kMaxHeads;
}

// Precedence overrides fair share, so a queue gets it for one gang at a time, once in each maxWait.
// A head whose start is far off does not stand in the way of the next. Nor does one that is behind
// the head `to`, since it may be waiting for that head.
bool Backfill::has_precedence_to_give(QueueId queue, Time now, const Gang* to) const {
  const auto last = precedence_given_at_.find(state_.accounting().tree()[queue].spec.name);
  if (last != precedence_given_at_.end() && now < last->second + state_.settings().max_wait) {
    return false;
  }
  int given = 0;
  for (const Reservation& head : reservations_.all(kHead)) {
    if (!head.has_precedence || head.status == Reservation::Status::far_off) continue;
    const bool is_behind = to != nullptr && to->sort_key < head.owner->sort_key;
    if (head.owner->queue == queue && !is_behind) return false;
    ++given;
  }
  return given < kMaxHeads;
}

// Returns whether the gang is now a queue head.
bool Backfill::reserve(Gang& gang, const Attempt::Unmet& unmet, bool may_displace_heads,
                       Cycle& cycle) {
  const Amounts demand = demand_of(unmet.ask);
  if (gang.is_scavenger || !gang.sort_key.may_reserve() ||
      !admission_.accounts().headroom(gang.scope()).could_ever_admit(demand)) {
    return false;
  }
  const Time now = cycle.now;
  if (const Time at = overdue_at(gang, state_.settings()); now < at) {
    gang.retry_at = std::min(gang.retry_at, at);
  }
  const bool is_overdue = now >= overdue_at(gang, state_.settings());
  const Reservation* current = reservations_.find(gang, kHead);
  const bool has_precedence = current != nullptr && current->has_precedence;
  const bool is_due = !has_precedence && is_overdue &&
                      has_precedence_to_give(gang.queue, now, current != nullptr ? &gang : nullptr);
  gang.is_overtaken = (has_precedence && gang.is_overtaken) ||
                      ((has_precedence || is_due) && is_overtaken_within_guarantee(gang, state_));
  if (has_precedence) return plan(gang, unmet, true, cycle);
  if (is_due && plan(gang, unmet, true, cycle)) {
    precedence_given_at_[gang.queue_name] = now;
    return true;
  }
  const Contender contender{gang.queue, largest_request(gang),
                            !admission_.is_within_limits(demand, gang.scope()), is_overdue};
  if (!has_place_for_head(contender, cycle)) return false;
  if (current == nullptr && !may_displace_heads) {
    const Cycle at_the_end = pass_all_heads(now);
    return has_place_for_head(contender, at_the_end) && plan(gang, unmet, false, at_the_end);
  }
  if (plan(gang, unmet, false, cycle)) return true;
  // The gangs behind this one do not each repeat the search beside the same heads.
  for (const Gang* owner : cycle.heads) {
    const Reservation& head = *reservations_.find(*owner, kHead);
    if (!contender.is_over_limit && head.keeps_gpus_idle() && competes(contender, head)) {
      cycle.blocking_heads.insert(owner->sort_key.arrival);
    }
  }
  return false;
}

// Keeps the gang's reservation while it is valid and no better one is found.
bool Backfill::plan(Gang& gang, const Attempt::Unmet& unmet, bool has_precedence,
                    const Cycle& cycle) {
  const Time now = cycle.now;
  const Duration stay = unmet.status.longest_stay(state_);
  const Reservation* current = reservations_.find(gang, kHead);
  const Heads which = current != nullptr && current->is_for_quota && lacks_quota(*current, state_)
                          ? Heads::related
                          : Heads::all;
  const auto ahead =
      list_heads_ahead(gang, has_precedence, cycle, state_, reservations_, which).binding;
  // While a head waited for quota, others were free to take the GPUs that it had in mind.
  const bool has_got_quota = current != nullptr && current->is_for_quota && which == Heads::all;
  const bool is_valid = current != nullptr && !has_got_quota &&
                        current->has_precedence == has_precedence &&
                        still_holds(*current, unmet.ask, stay, ahead, now);
  std::optional<Reservation> found;
  // In a large cluster, freed capacity does not wait for the search of any but the first head.
  const bool can_wait = is_valid && queue_.offers_freed_capacity() && needs_a_shortlist(state_) &&
                        (!current->is_first || current->is_for_quota);
  if (!is_valid || (is_due_a_new_plan(gang, now) && !can_wait)) {
    gang.planned_as_of = count_gains();
    const Search kind = has_precedence ? Search::precedence : Search::reservation;
    if (!is_valid && queue_.find_failure(kind, gang, unmet.status, now) != nullptr) return false;
    const Steps steps = state_.cluster().steps();
    const Duration cache_time = cache_time_for(state_.accounting().count_pods());
    gang.replan_at =
        now + cache_time * (current == nullptr || current->is_first ? 1 : kSlowerForLaterHeads);
    found = search(gang, unmet.ask, stay, ahead, now);
    if (!found && (!is_valid || !is_worth_keeping(*current, state_.accounting()))) {
      FailedSearch failure =
          queue_.describe_failure(kind, gang, GangSize::of(unmet.status, stay), now);
      failure.cache_time = cache_time;
      if (queue_.has_failure(kind, gang, unmet.status) &&
          !search(gang, SizelessAsk(unmet.ask).ask(), stay, ahead, now)) {
        failure.size = {};
      }
      failure.cost = state_.cluster().steps() - steps;
      queue_.add_failure(gang, unmet.status, std::move(failure));
      return false;
    }
  }
  if (found) {
    const auto search_for = [&](const GangAsk& ask) { return search(gang, ask, stay, ahead, now); };
    found = TopologyWait(gang, unmet.status, state_, admission_.planner())
                .tighten(unmet.ask, *std::move(found), search_for, now);
  }
  Reservation head = found ? choose(*std::move(found), current, is_valid, now) : *current;
  head.has_precedence = has_precedence;
  classify(head, ahead);
  review_lapse(head, state_.settings(), now);
  reservations_.set_queue_head(std::move(head));
  return true;
}

// Chooses between a new plan and the current one, and notes whether the gang has gained capacity.
// While it waits for a tighter place, its reservation follows the tightest that is free.
Reservation Backfill::choose(Reservation found, const Reservation* current, bool is_valid,
                             Time now) const {
  Gang& gang = *found.owner;
  std::optional<Reservation> kept;
  if (is_valid && !gang.domain_wait) {
    kept = *current;
    // The search goes by predicted ends too, so it may pass over nodes that are freed in part.
    const double left = kept->from == kNever ? count_awaited_gpus(*kept, state_) : 0;
    if (left > 0 && found.allocations != kept->allocations) kept->awaited_gpus = left;
  }
  Reservation chosen =
      kept && wait_of(*kept) <= wait_of(found) ? *std::move(kept) : std::move(found);
  if (current == nullptr || wait_of(chosen) < wait_of(*current)) gang.reservation_gained_at = now;
  return chosen;
}

bool Backfill::still_holds(const Reservation& head, const GangAsk& ask, Duration stay,
                           std::span<const Reservation* const> ahead, Time now) {
  if (head.is_stale || head.from < now || now >= head.until || !is_for(head, ask)) return false;
  if (runs_into_a_window(head, stay, reservations_.windows(), now)) return false;
  // Others plan around a reservation that has precedence, so it does not also move for them.
  if (!head.has_precedence && delays_any(head, stay, ahead)) return false;
  return now < head.owner->replan_at || !waits_in_vain(head, state_, {*head.owner, ask}, now);
}

// Only capacity that is freed, or that will be, can make for a better plan.
std::uint64_t Backfill::count_gains() const {
  return state_.cluster().last_gain() + reservations_.count_head_changes() +
         state_.accounting().count_departures();
}

bool Backfill::is_due_a_new_plan(const Gang& gang, Time now) const {
  if (now >= gang.replan_at && gang.planned_as_of != count_gains()) return true;
  // Pods that start can make the plan impossible, but that is less urgent.
  const Duration cache_time = cache_time_for(state_.accounting().count_pods());
  return now >= gang.replan_at + kPlanLifetime &&
         queue_.cluster_changed_at() + kSlowerForLaterHeads * cache_time >= gang.replan_at;
}

// Records whether the reservation is within its queue's quota, and whether an earlier queue head
// competes for its nodes.
void Backfill::classify(Reservation& head, std::span<const Reservation* const> ahead) {
  const Gang& gang = *head.owner;
  const Amounts amounts = amounts_of(state_.cluster(), head.allocations);
  head.is_over_limit = is_over_limit(head, state_);
  head.is_for_quota = head.is_over_limit && lacks_quota(head, state_);
  head.is_guaranteed = admission_.accounts().is_guaranteed(gang.queue, amounts);
  head.usable_nodes = usable_nodes_.of(largest_request(gang)).count;
  head.is_first = std::ranges::none_of(ahead, [&](const Reservation* other) {
    return !other->owner->members.empty() &&
           could_use_its_nodes(largest_request(*other->owner), head, state_.cluster());
  });
}

std::optional<Reservation> Backfill::search(Gang& gang, const GangAsk& ask, Duration stay,
                                            std::span<const Reservation* const> ahead, Time now) {
  const auto search_beside = [&](const HeadSet& heads) {
    return StartSearch{state_, admission_, victims_, reservations_}.find(
        {gang, ask, reservations_.list_heads(heads)}, heads, stay, now);
  };
  std::optional<Reservation> found = search_beside(list_delayed(ahead, stay, now));
  if (found && delays_any(*found, stay, ahead)) {
    // The gang would end in time if it started now, but not if it waits.
    HeadSet all;
    for (const Reservation* head : ahead) all.insert(head->owner->sort_key.arrival);
    found = search_beside(all);
  }
  // One reservation that is far off is enough for any node.
  const auto is_far_off_too = [&](const Reservation* head) {
    return head->status == Reservation::Status::far_off && share_a_node(*found, *head);
  };
  const bool is_far_off = found && found->status == Reservation::Status::far_off;
  return is_far_off && std::ranges::any_of(ahead, is_far_off_too) ? std::nullopt : found;
}

}  // namespace weft
