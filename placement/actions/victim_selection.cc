#include "placement/actions/victim_selection.h"

#include <algorithm>
#include <utility>

#include "placement/actions/eviction_grounds.h"
#include "placement/actions/preemption_blockers.h"

namespace weft {
namespace {

bool is_as_good_as_gone(const Pod& departing, const Gang& preemptor, Time now) {
  return departing.is_leaving(now) || (departing.gang == &preemptor && !departing.is_stuck(now));
}

bool awaits_a_borrower(const Reservation& head, const Accounting& accounting) {
  const auto is_awaited_borrower = [&](const Pod* pod) {
    const Charge& charge = pod->entry.charge;
    return head.awaited.contains(pod->arrival) && pod->spec.ours &&
           charge.scope.queue != head.owner->queue &&
           accounting.accounts().how_borrowed(charge, head.owner->queue) != Borrowed::none;
  };
  return std::ranges::any_of(head.allocations, [&](const Allocation& each) {
    return std::ranges::any_of(accounting.pods_on_node(each.node), is_awaited_borrower);
  });
}

// In such a cluster, a sentence of an Event is not worth a search of every node.
bool is_very_large(const State& state) { return state.accounting().count_pods() > 2000; }

// A queue that borrows much does not evict itself down to its guarantee for one small gang.
std::optional<VictimSet> find_proportionate_victims(Admission& admission, const VictimAsk& ask) {
  std::optional<VictimSet> chosen = find_victims(admission, ask);

  const bool is_excessive = chosen && ask.quota.may_shrink &&
                            admission.accounts().borrows_more_than(
                                ask.quota, amounts_of(admission.cluster(), chosen->placement));
  return is_excessive ? std::nullopt : chosen;
}

// The evictions that are likeliest to fail go first. Then elastic members go before the rest of
// their gangs, and small victims before large ones, so that each one's queue is still borrowing.
auto eviction_order(const Candidate& victim) {
  const bool was_refused = std::ranges::any_of(victim.pods, &Pod::refusals);
  const bool is_elastic = victim.price.rank[1] == 0;
  return std::tuple(!was_refused, victim.pdbs.empty(),
                    is_elastic ? 0 : victim.charge.amounts[kGpu]);
}

VictimSelection make_selection(const EvictionCandidates& listed, VictimSet chosen) {
  std::ranges::sort(chosen.candidates, {}, [&](std::size_t index) {
    return std::pair(eviction_order(listed.candidates[index]), index);
  });
  VictimSelection selection{.allocations = std::move(chosen.placement)};
  for (const std::size_t index : chosen.candidates) {
    std::vector<Pod*> pods = listed.candidates[index].pods;
    std::ranges::stable_partition(pods, &Pod::refusals);
    selection.victims.insert(selection.victims.end(), pods.begin(), pods.end());
    if (Gang* ended = listed.ended_gangs[index]) selection.ended_gangs.push_back(ended);
  }
  return selection;
}

}  // namespace

std::vector<QuotaScope> VictimSelector::list_scopes(const Gang& gang, const Amounts& demand,
                                                    Time now) {
  if (!gang.may_evict(state_.settings())) return {};
  Statement after_departures = state_.open_statement();
  if (state_.accounting().tree().has_guarantees()) {
    leaving_quota_.refund_along_path(gang.queue, now, after_departures);
    for (const Pod* member : gang.members) {
      const bool is_departing = member->is_victim() || member->spec.terminating;
      if (is_departing && !member->is_leaving(now) && is_as_good_as_gone(*member, gang, now)) {
        after_departures.refund(member->entry.charge);
      }
    }
  }
  return list_grounds(state_, gang, demand);
}

VictimSelector::Result VictimSelector::select(const Gang& gang, const GangAsk& ask,
                                              std::span<const QuotaScope> scopes, Time now) {
  if (!could_fit_if_empty(admission_, ask)) return {};
  if (!state_.pdbs().are_known) {
    return {.blocker = Refusal{Reason::disruption_budget,
                               "Not preempting: weft may not list PodDisruptionBudgets."}};
  }

  Search search{gang, ask, scopes, gang.respected, now, !gang.cleared_in_vain.empty()};
  Outcome outcome = run(search);
  if (!outcome.chosen && std::exchange(search.spares_failed_nodes, false)) outcome = run(search);
  Result result{.retry_at = outcome.hindrances.more_at};
  if (outcome.chosen) result.selection = make_selection(outcome.listed, *outcome.chosen);
  for (const QuotaScope& scope : scopes) {
    if (result.selection || scope.within == kNoQueue || scope.may_shrink) break;
    result.selection = reclaim_past_heads(search, scope);
  }
  if (!result.selection) result.blocker = find_blocker(search, outcome);
  return result;
}

std::optional<VictimSelection> VictimSelector::select_replica(const Gang& gang, const GangAsk& ask,
                                                              std::vector<Pod*> replicas,
                                                              Time now) {
  const QuotaScope scope = gang.scope();
  if (!state_.pdbs().are_known) return std::nullopt;
  // A larger replica may need the capacity of several, but the service must keep one if it can.
  const std::size_t all = state_.revisions().list_all(gang.revision().service).size();
  const std::size_t most = std::max<std::size_t>(all - 1, 1);
  Outcome outcome;
  run_in(SearchArea(ask), {gang, ask, std::span(&scope, 1), gang.respected, now},
         {.scope = scope,
          .respected = reservations_.list_heads(gang.respected),
          .among = std::move(replicas),
          .ignores_priority = true},
         outcome);
  if (!outcome.chosen || outcome.chosen->candidates.size() > most) return std::nullopt;
  return make_selection(outcome.listed, *outcome.chosen);
}

VictimSelector::Outcome VictimSelector::run(const Search& search) {
  Outcome outcome;
  for (Search rest = search; !rest.scopes.empty() && !outcome.chosen;
       rest.scopes = rest.scopes.subspan(1)) {
    run_first_scope(rest, outcome);
  }
  return outcome;
}

// In a large cluster, this widens the search only as far as it must.
void VictimSelector::run_first_scope(const Search& search, Outcome& outcome) {
  if (needs_a_shortlist(state_) && is_excessive_on_every_node(search)) return;
  EvictionRules rules{.scope = search.scopes.front(),
                      .respected = reservations_.list_heads(search.respected),
                      .ignores_protection = search.ignores_protection,
                      .ignores_pdbs = search.ignores_pdbs};
  if (search.spares_failed_nodes) rules.spared_nodes = search.gang.cleared_in_vain;
  const bool takes_any = search.is_for_a_reason && is_very_large(state_);
  for (const Extent extent : {takes_any ? Extent::any : Extent::cheapest, Extent::all}) {
    if (!needs_a_shortlist(state_)) break;
    const auto at_most = outcome.chosen ? std::optional(outcome.chosen->price) : std::nullopt;
    const Shortlist shortlist = shortlister_.make(search.gang, search.ask, rules,
                                                  outcome.hindrances, search.now, extent, at_most);
    if (shortlist.nodes.empty()) return;
    run_in({search.ask, shortlist, admission_.planner(), state_.accounting()}, search, rules,
           outcome);
    if (outcome.chosen && is_as_estimated(outcome.chosen->price, shortlist)) return;
    if (takes_any || (search.is_for_a_reason && outcome.chosen)) return;
    if (!shortlist.is_local) break;
    if (shortlist.has_every_node) return;
  }
  run_in(SearchArea(search.ask), search, rules, outcome);
}

// Whether `find_proportionate_victims` would refuse whatever it found.
bool VictimSelector::is_excessive_on_every_node(const Search& search) {
  const QuotaScope& scope = search.scopes.front();
  if (!scope.may_shrink) return false;
  const Amounts demand = demand_of(search.ask);
  std::int64_t whole_gpus = 0;
  for (const Ask& member : search.ask.members) whole_gpus += member.request->resources.gpus;
  // What a share is charged depends on its node.
  if (demand[kGpu] != whole_gpus * kWholeGpu) return false;
  const Statement view =
      view_after_departures(search.gang, search.respected, search.now, NodeBits());
  return std::ranges::all_of(search.gang.gpu_kinds, [&](Dimensions kind) {
    return admission_.accounts().borrows_more_than(
        scope, {demand[kGpu], demand[kCpu], demand[kMemory], kind});
  });
}

void VictimSelector::run_in(const SearchArea& area, const Search& search, EvictionRules rules,
                            Outcome& outcome) {
  const Statement view =
      view_after_departures(search.gang, search.respected, search.now, area.nodes);
  if (area.pods) rules.shortlisted = *area.pods;
  EvictionCandidates listed =
      list_for_eviction(state_, reservations_, search.gang, rules, search.now);
  std::optional<VictimSet> chosen = choose(area.ask, search, rules.scope, listed);
  if (!chosen) {
    Hindrances& hindrances = outcome.hindrances;
    hindrances.has_candidates |= !listed.candidates.empty();
    hindrances.has_pdbs |= !listed.pdbs.empty();
    hindrances.more_at = std::min(hindrances.more_at, listed.more_at);
    return;
  }
  outcome.chosen = std::move(chosen);
  outcome.listed = std::move(listed);
  for (const QuotaScope& later : search.scopes.subspan(1)) {
    rules.scope = later;
    try_with_fewer(area.ask, search, rules, outcome);
  }
}

std::optional<VictimSet> VictimSelector::choose(const GangAsk& ask, const Search& search,
                                                const QuotaScope& scope,
                                                const EvictionCandidates& listed) {
  VictimAsk question{ask, scope, listed.candidates,
                     count_disruptions_allowed(listed, state_.pdbs(), search.now),
                     search.gang.is_elastic()};
  if (search.ignores_pdbs) {
    std::ranges::fill(question.disruptions_allowed, std::numeric_limits<int>::max());
  }
  return find_proportionate_victims(admission_, question);
}

// On other grounds the gang may use other GPU models, and then some of its victims may be enough.
void VictimSelector::try_with_fewer(const GangAsk& ask, const Search& search, EvictionRules rules,
                                    Outcome& outcome) {
  if (outcome.chosen->candidates.size() < 2) return;
  const auto list_victims = [](const Outcome& each) {
    std::vector<Pod*> pods;
    for (const std::size_t index : each.chosen->candidates) {
      std::ranges::copy(each.listed.candidates[index].pods, std::back_inserter(pods));
    }
    return pods;
  };
  rules.among = list_victims(outcome);
  Outcome other{.listed = list_for_eviction(state_, reservations_, search.gang, rules, search.now)};
  other.chosen = choose(ask, search, rules.scope, other.listed);
  if (!other.chosen || list_victims(other).size() == rules.among->size()) return;
  outcome.chosen = std::move(other.chosen);
  outcome.listed = std::move(other.listed);
}

// Guarantees come before reservations. A head under the guarantor yields only until it has waited
// maxWait, and only where another queue's borrowing is involved. Otherwise the order stands.
std::optional<VictimSelection> VictimSelector::reclaim_past_heads(Search search,
                                                                  const QuotaScope& scope) {
  const Accounting& accounting = state_.accounting();
  search.scopes = std::span(&scope, 1);
  bool involves_another_queue = false;
  for (const Reservation* head : reservations_.list_heads(search.respected)) {
    const bool is_inside = accounting.tree().contains(scope.within, head->owner->queue);
    if (is_inside ? head->is_firm || head->is_guaranteed : head->is_firm && head->is_guaranteed) {
      continue;
    }
    search.respected.erase(head->owner->sort_key.arrival);
    involves_another_queue |= !is_inside || awaits_a_borrower(*head, accounting);
  }
  if (search.respected == search.gang.respected) return std::nullopt;
  const Outcome outcome = run(search);
  if (!outcome.chosen) return std::nullopt;
  for (const std::size_t index : outcome.chosen->candidates) {
    involves_another_queue |=
        outcome.listed.candidates[index].charge.scope.queue != search.gang.queue;
  }
  if (!involves_another_queue) return std::nullopt;
  return make_selection(outcome.listed, *outcome.chosen);
}

// Relaxes one rule after another. The rule that blocks the gang is the one that makes a difference.
std::optional<Refusal> VictimSelector::find_blocker(Search search, const Outcome& failed) {
  const Gang& gang = search.gang;
  search.is_for_a_reason = search.ignores_pdbs = true;
  if (const Outcome outcome = failed.hindrances.has_pdbs ? run(search) : Outcome();
      outcome.chosen) {
    return describe_pdb_blocker(gang, outcome.listed, *outcome.chosen, state_.pdbs(), search.now);
  }
  search.ignores_protection = true;
  if (const Outcome outcome = failed.hindrances.more_at != kNever ? run(search) : Outcome();
      outcome.chosen) {
    return describe_protection(gang, outcome.listed, *outcome.chosen, state_.accounting().tree(),
                               search.now);
  }
  const QuotaScope& first = search.scopes.front();
  const bool is_guaranteed = first.within != kNoQueue && !first.may_shrink;
  if ((failed.hindrances.has_candidates || is_guaranteed) &&
      !std::exchange(search.respected, {}).empty()) {
    const Outcome outcome = run(search);
    // If it needs no victims, the Explainer names the reservation.
    if (outcome.chosen && outcome.chosen->candidates.empty()) return std::nullopt;
    if (outcome.chosen) {
      return Refusal{Reason::no_room,
                     "Not preempting: the capacity that it could free is reserved for a workload "
                     "ahead of it."};
    }
  }
  // A window may be what leaves too little to reclaim, and the Explainer names it.
  if (!is_guaranteed || !gang.windows.empty()) return std::nullopt;
  return describe_unmet_guarantee(gang, first, state_);
}

Statement VictimSelector::view_after_departures(const Gang& gang, const HeadSet& respected,
                                                Time now, const NodeFilter& nodes) {
  Statement view = reservations_.future_view_for(gang, respected, gang.windows, now, nodes);
  const Accounts& accounts = admission_.accounts();
  const bool has_quotas =
      accounts.tree().has_guarantees() || !accounts.headroom(gang.scope()).bounds().empty();
  const auto leave = [&](const Pod* pod) {
    if (!is_as_good_as_gone(*pod, gang, now)) return;
    if (!nodes || nodes->contains(pod->allocation->node)) view.release(*pod->allocation);
    view.refund(pod->entry.charge);
  };
  if (has_quotas || !nodes) {
    std::ranges::for_each(state_.accounting().departing() | std::views::values, leave);
  } else {
    nodes->for_each([&](NodeId node) {
      for (const Pod* pod : state_.accounting().pods_on_node(node)) {
        if (pod->is_victim() || pod->spec.terminating) leave(pod);
      }
    });
  }
  reservations_.keep_only_free_quota(respected, view);
  return view;
}

}  // namespace weft
