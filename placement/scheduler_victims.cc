// Whom a gang could evict to make room, and at whose cost.

#include <fmt/core.h>

#include "base/text.h"
#include "placement/actions/anti_affinity.h"
#include "placement/actions/candidates.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

bool is_as_good_as_gone(const Pod& departing, const Gang& claimant, Time now) {
  return departing.is_leaving(now) || departing.gang == &claimant;
}

// A demand names no model yet, so a guarantee of models alone would seem to cover any.
bool is_plainly_within_guarantee(const QuotaScope& scope, const Amounts& demand,
                                 const Accounts& accounts) {
  const std::int64_t gpus = accounts.use(scope.within)[kGpu] + demand[kGpu];
  return accounts.stays_within_guarantee(scope, demand) &&
         gpus <= gpus_in(accounts.guarantee(scope.within));
}

std::string name_budgets(const Victims& victims, const VictimSet& chosen, const PdbTracker& budgets,
                         std::string_view own_ns, Time now) {
  std::map<std::size_t, int> needed;
  for (const std::size_t index : chosen.candidates) {
    for (const std::size_t budget : victims.candidates[index].budgets) ++needed[budget];
  }
  for (const auto& [index, count] : needed) {
    const PdbSpec& budget = *victims.budgets[index];
    if (const int allowed = budgets.allowed(budget, now); allowed < count) {
      return fmt::format("{} allows {}, and making room would take {}.",
                         budget.ns == own_ns
                             ? fmt::format("PodDisruptionBudget {}/{}", budget.ns, budget.name)
                             : "A PodDisruptionBudget of another namespace",
                         count_of(allowed, "disruption"), count_of(count, "disruption"));
    }
  }
  return "Disruption budgets do not allow the evictions that would make room.";
}

}  // namespace

// The cluster as it will be once the pods that are leaving have left, with what is promised to
// others taken out of it. The fence must be down.
Scheduler::Outlook::Outlook(Scheduler& scheduler, const Gang& gang, Time now)
    : trial(scheduler.cluster_), accounts(scheduler.accounting_.accounts()) {
  for (const Vacancy& vacancy : gang.vacancies) trial.release(vacancy.allocation);
  for (const auto& [arrival, pod] : scheduler.accounting_.departing()) {
    if (!is_as_good_as_gone(*pod, gang, now)) continue;
    trial.release(*pod->allocation);
    accounts.without(pod->entry.charge);
  }
  for (const auto& [node, post] : scheduler.plan_fence_for(gang, /*leavers_stay=*/false, now)) {
    trial.allocate(post);
  }
}

// The ways in which it could pay for evictions, the one that spares its own queue first.
std::vector<QuotaScope> Scheduler::list_payers(const Gang& gang, const Amounts& demand, Time now) {
  if (!cluster_.settings().evictions) return {};
  Supposing accounts(accounting_.accounts());
  for (const auto& [arrival, pod] : accounting_.departing()) {
    if (accounting_.tree().has_guarantees() && is_as_good_as_gone(*pod, gang, now)) {
      accounts.without(pod->entry.charge);
    }
  }
  const std::optional<Charge> own_victims = accounting_.sum_lower(gang.queue, gang.priority());
  std::vector<QuotaScope> at_once;
  std::vector<QuotaScope> after_its_own;
  if (own_victims) after_its_own.push_back(gang.scope());
  for (const QueueId within : accounting_.tree()[gang.queue].path) {
    if (!accounting_.accounts().is_promised(within, demand)) continue;
    QuotaScope scope{gang.queue, gang.non_preemptible, within, demand[kGpu] > 0};
    const bool is_within = accounting_.accounts().stays_within_guarantee(scope, demand);
    if (is_within) at_once.push_back(scope);
    // A demand names no GPU model yet, so it may still exceed the guarantee of the one it gets.
    const bool may_exceed = !is_within || accounting_.accounts().exceeds_some_model(within, demand);
    if (!own_victims || !may_exceed) continue;
    Supposing at_best(accounting_.accounts());
    at_best.without(*own_victims);
    scope.may_shrink = true;
    if (accounting_.accounts().stays_within_guarantee(scope, demand))
      after_its_own.push_back(scope);
  }
  at_once.insert(at_once.end(), after_its_own.begin(), after_its_own.end());
  return at_once;
}

// The ask borrows `repelled`. A member with the rules of the one before it shares that one's list.
GangAsk Scheduler::keep_apart(GangAsk ask, const GangStatus& status,
                              std::vector<std::vector<NodeId>>& repelled) {
  std::vector<Neighbour> promised;
  for (const auto& [arrival, other] : preempting_) {
    const Pod* lead = find(other->preemption->lead);
    for (const Allocation& allocation : other->preemption->room) {
      if (lead != nullptr) promised.emplace_back(lead, allocation.node);
    }
  }
  repelled.reserve(ask.members.size());
  for (std::size_t i = 0; i < std::min(ask.members.size(), status.available().size()); ++i) {
    const Pod& pod = *status.available()[i];
    if (i == 0 ||
        pod.membership().peer_rules != status.available()[i - 1]->membership().peer_rules) {
      std::vector<NodeId>& nodes =
          repelled.emplace_back(find_repelled_nodes(cluster_, accounting_, pod, promised));
      nodes.insert(nodes.end(), pod.rejected.begin(), pod.rejected.end());
    }
    if (!repelled.back().empty()) ask.members[i].rejected = repelled.back();
  }
  return ask;
}

// Sets the gang's hindrance if it finds none.
std::optional<Scheduler::Choice> Scheduler::choose_victims(Gang& gang, const GangAsk& ask,
                                                           std::span<const QuotaScope> scopes,
                                                           Time now) {
  fence_.lower();
  const Outlook outlook(*this, gang, now);

  const std::optional<Refusal> earlier = std::exchange(gang.preemption_blocker, std::nullopt);
  if (!could_fit_if_empty(cluster_, ask)) return std::nullopt;
  if (!budgets_.are_known) {
    gang.preemption_blocker = {
        Reason::disruption_budget,
        "weft evicts nothing for it, because it may not list PodDisruptionBudgets."};
    return std::nullopt;
  }
  std::vector<Gang*> keeping_room;
  for (const auto& [sort_key, other] : keeping_room_) keeping_room.push_back(other);
  const auto is_spoken_for = [&](const Pod& pod) {
    return gang.is_fenced && reservation_->start != kNever &&
           pod.ends_by(now) <= reservation_->start && reservation_->is_on(pod.allocation->node);
  };

  for (const QuotaScope& scope : scopes) {
    const Victims victims(accounting_, cluster_, budgets_,
                          {&gang, scope, gang.priority(), is_spoken_for}, keeping_room, now);
    VictimAsk question{ask, scope, victims.candidates};
    for (const PdbSpec* budget : victims.budgets) {
      question.disruptions_allowed.push_back(budgets_.allowed(*budget, now));
    }
    if (auto chosen = find_victims(admission_, question)) {
      // Those under a budget go first, since they are the likeliest to be refused.
      std::ranges::sort(chosen->candidates, {}, [&](std::size_t index) {
        return std::pair(victims.candidates[index].budgets.empty(), index);
      });
      Choice choice{.room = std::move(chosen->room)};
      for (const std::size_t index : chosen->candidates) {
        const std::vector<Pod*>& pods = victims.candidates[index].pods;
        choice.victims.insert(choice.victims.end(), pods.begin(), pods.end());
        if (Gang* whole = victims.wholes[index]) choice.wholes.push_back(whole);
      }
      return choice;
    }

    gang.retry_at = std::min(gang.retry_at, victims.more_at);
    std::ranges::fill(question.disruptions_allowed, std::numeric_limits<int>::max());
    if (const auto regardless =
            victims.budgets.empty() ? std::nullopt : find_victims(admission_, question)) {
      gang.preemption_blocker = {
          Reason::disruption_budget,
          name_budgets(victims, *regardless, budgets_, gang.members.front()->spec.ref.ns, now)};
    } else if (victims.more_at != kNever && !gang.preemption_blocker) {
      gang.preemption_blocker =
          earlier && now < gang.backs_off_until + kStall
              ? *earlier
              : Refusal{Reason::no_room,
                        "It may not evict pods that are not yet past their minRuntime."};
    } else if (scope.within != kNoQueue && !gang.preemption_blocker &&
               is_plainly_within_guarantee(scope, demand_of(ask), accounting_.accounts())) {
      gang.preemption_blocker = {
          Reason::no_room,
          fmt::format("It is within the guarantee of queue {}, but no eviction would make room "
                      "for it without taking another queue below its own.",
                      accounting_.tree()[scope.within].spec.name)};
    }
  }
  return std::nullopt;
}

}  // namespace weft
