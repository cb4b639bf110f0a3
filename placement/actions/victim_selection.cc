#include "placement/actions/victim_selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/actions/candidates.h"

namespace weft {
namespace {

// After a failed preemption, the reason for that failure is reported for this long.
constexpr Duration kFailureIsRecent = 10s;

bool is_as_good_as_gone(const Pod& departing, const Gang& preemptor, Time now) {
  return departing.is_leaving(now) || departing.gang == &preemptor;
}

// A demand names no GPU model yet, so a guarantee of models alone would seem to cover any demand.
bool is_plainly_within_guarantee(const QuotaScope& scope, const Amounts& demand,
                                 const Accounts& accounts) {
  const std::int64_t gpus = accounts.use(scope.within)[kGpu] + demand[kGpu];
  return accounts.stays_within_guarantee(scope, demand) &&
         gpus <= gpus_in(accounts.guarantee(scope.within));
}

// The guarantees under which the gang might reclaim, from its own queue's upward. A queue that has
// used up its guarantee of GPUs in general can still reclaim the models that it is guaranteed.
std::vector<QuotaScope> list_guarantees(const Gang& gang, const Amounts& demand,
                                        const Accounts& accounts) {
  std::vector<QuotaScope> scopes;
  for (const QueueId within : accounts.tree()[gang.queue].path) {
    if (!accounts.has_guarantee_for(within, demand)) continue;
    QuotaScope scope{gang.queue, gang.non_preemptible, within, demand[kGpu] > 0};
    scopes.push_back(scope);
    if (!scope.by_gpus || accounts.stays_within_guarantee(scope, demand)) continue;
    scope.by_model = true;
    scopes.push_back(scope);
  }
  return scopes;
}

// A queue that borrows much does not evict itself down to its guarantee for one small gang.
std::optional<VictimSet> find_proportionate_victims(Admission& admission, const VictimAsk& ask) {
  std::optional<VictimSet> chosen = find_victims(admission, ask);
  const bool is_excessive = chosen && ask.quota.may_shrink &&
                            admission.accounts().borrows_more_than(
                                ask.quota, amounts_of(admission.cluster(), chosen->placement));
  return is_excessive ? std::nullopt : chosen;
}

// Names the PodDisruptionBudget that forbids evicting `chosen`.
std::string describe_pdb_in_the_way(const EvictionCandidates& listed, const VictimSet& chosen,
                                    const PdbTracker& pdbs, std::string_view own_ns, Time now) {
  std::map<std::size_t, int> needed;
  for (const std::size_t index : chosen.candidates) {
    for (const Pod* pod : listed.candidates[index].pods) {
      if (!pod->spec.terminating && pdbs.covering(pod->spec).size() > 1) {
        return "A pod in its way is covered by more than one PodDisruptionBudget, so the API "
               "server would refuse to evict it.";
      }
    }
    for (const std::size_t pdb : listed.candidates[index].pdbs) ++needed[pdb];
  }
  for (const auto& [index, count] : needed) {
    const PdbSpec& pdb = *listed.pdbs[index];
    if (const int allowed = pdbs.allowed(pdb, now); allowed < count) {
      return fmt::format("{} allows {}, and freeing the capacity would take {}.",
                         pdb.ns == own_ns
                             ? fmt::format("PodDisruptionBudget {}/{}", pdb.ns, pdb.name)
                             : "A PodDisruptionBudget of another namespace",
                         count_of(allowed, "disruption"), count_of(count, "disruption"));
    }
  }
  return "PodDisruptionBudgets do not allow the evictions that would free the capacity.";
}

VictimSelector::Selection make_selection(const EvictionCandidates& listed, VictimSet chosen) {
  // Pods under a PodDisruptionBudget go first, since their evictions are the likeliest to fail.
  std::ranges::sort(chosen.candidates, {}, [&](std::size_t index) {
    return std::pair(listed.candidates[index].pdbs.empty(), index);
  });
  VictimSelector::Selection selection{.allocations = std::move(chosen.placement)};
  for (const std::size_t index : chosen.candidates) {
    const std::vector<Pod*>& pods = listed.candidates[index].pods;
    selection.victims.insert(selection.victims.end(), pods.begin(), pods.end());
    if (Gang* ended = listed.ended_gangs[index]) selection.ended_gangs.push_back(ended);
  }
  return selection;
}

}  // namespace

std::vector<QuotaScope> VictimSelector::list_scopes(const Gang& gang, const Amounts& demand,
                                                    Time now) {
  if (!state_.settings().evictions) return {};
  const Accounting& accounting = state_.accounting();
  const Accounts& accounts = accounting.accounts();
  Statement after_departures = state_.open_statement();
  if (accounting.tree().has_guarantees()) {
    for (const auto& [arrival, pod] : accounting.departing()) {
      if (is_as_good_as_gone(*pod, gang, now)) after_departures.refund(pod->entry.charge);
    }
  }
  const std::optional<Charge> own_victims = accounting.sum_lower(gang.queue, gang.priority());
  std::vector<QuotaScope> scopes;
  std::vector<QuotaScope> at_own_cost;
  if (own_victims) at_own_cost.push_back(gang.scope());
  for (QuotaScope scope : list_guarantees(gang, demand, accounts)) {
    const bool is_within = accounts.stays_within_guarantee(scope, demand);
    if (is_within) scopes.push_back(scope);
    // A demand names no GPU model yet, so it may still exceed the guarantee of the one it gets.
    const bool may_exceed = !is_within || accounts.exceeds_some_model(scope.within, demand);
    if (!own_victims || !may_exceed) continue;
    Statement at_best = state_.open_statement();
    at_best.refund(*own_victims);
    scope.may_shrink = true;
    if (accounts.stays_within_guarantee(scope, demand)) at_own_cost.push_back(scope);
  }
  scopes.insert(scopes.end(), at_own_cost.begin(), at_own_cost.end());
  return scopes;
}

VictimSelector::Result VictimSelector::select(const Gang& gang, const GangAsk& ask,
                                              std::span<const QuotaScope> scopes, Time now) {
  const Statement view = view_after_departures(gang, now);
  const PdbTracker& pdbs = state_.pdbs();
  if (!could_fit_if_empty(state_.cluster(), ask)) return {};
  if (!pdbs.are_known) {
    return {.blocker = Refusal{Reason::disruption_budget,
                               "Not preempting: weft may not list PodDisruptionBudgets."}};
  }

  Result result;
  for (const QuotaScope& scope : scopes) {
    const EvictionCandidates listed = list_for_eviction(state_, reservations_, gang, scope, now);
    VictimAsk question{ask, scope, listed.candidates};
    for (const PdbSpec* pdb : listed.pdbs) {
      question.disruptions_allowed.push_back(pdbs.allowed(*pdb, now));
    }
    if (auto chosen = find_proportionate_victims(admission_, question)) {
      return {.selection = make_selection(listed, *std::move(chosen)), .retry_at = result.retry_at};
    }

    result.retry_at = std::min(result.retry_at, listed.more_at);
    std::ranges::fill(question.disruptions_allowed, std::numeric_limits<int>::max());
    if (const auto ignoring_pdbs =
            listed.pdbs.empty() ? std::nullopt : find_proportionate_victims(admission_, question)) {
      const std::string& own_ns = gang.members.front()->spec.ref.ns;
      result.blocker = {Reason::disruption_budget,
                        describe_pdb_in_the_way(listed, *ignoring_pdbs, pdbs, own_ns, now)};
    } else if (listed.more_at != kNever && !result.blocker) {
      const bool has_just_failed =
          gang.preemption_blocker && now < gang.preemption_backoff.until() + kFailureIsRecent;
      result.blocker =
          has_just_failed
              ? *gang.preemption_blocker
              : Refusal{Reason::no_room,
                        "Not preempting: the pods in its way are not yet past their minRuntime."};
    } else if (scope.within != kNoQueue && !result.blocker &&
               is_plainly_within_guarantee(scope, demand_of(ask), state_.accounting().accounts())) {
      result.blocker = {
          Reason::no_room,
          fmt::format("It is within the guarantee of queue {}, but no eviction would free enough "
                      "capacity without taking another queue below its own guarantee.",
                      state_.accounting().tree()[scope.within].spec.name)};
    }
  }
  return result;
}

Statement VictimSelector::view_after_departures(const Gang& gang, Time now) {
  Statement view = reservations_.future_view_for(gang, gang.respects_head, now);
  for (const auto& [arrival, pod] : state_.accounting().departing()) {
    if (!is_as_good_as_gone(*pod, gang, now)) continue;
    view.release(*pod->allocation);
    view.refund(pod->entry.charge);
  }
  return view;
}

}  // namespace weft
