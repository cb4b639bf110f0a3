// Whom a gang could evict to make room, and at whose cost.

#include <fmt/core.h>

#include "base/text.h"
#include "placement/neighbours.h"
#include "placement/occupants.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

bool is_as_good_as_gone(const Pod& departing, const Gang& claimant, Time now) {
  return departing.is_leaving(now) || departing.gang == &claimant;
}

// A demand names no model yet, so a guarantee of models alone would seem to cover any.
bool is_plainly_within_guarantee(const Payer& payer, const Amounts& demand,
                                 const Accounts& accounts) {
  const std::int64_t gpus = accounts.use(payer.within)[kGpu] + demand[kGpu];
  return accounts.stays_within_guarantee(payer, demand) &&
         gpus <= gpus_in(accounts.guarantee(payer.within));
}

std::string name_budgets(const Victims& victims, const Clearing& clearing, const Budgets& budgets,
                         std::string_view own_ns, Time now) {
  std::map<std::size_t, int> needed;
  for (const std::size_t index : clearing.occupants) {
    for (const std::size_t budget : victims.occupants[index].budgets) ++needed[budget];
  }
  for (const auto& [index, count] : needed) {
    const BudgetSpec& budget = *victims.budgets[index];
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
    : trial(scheduler.cluster_), accounts(scheduler.books_.accounts()) {
  for (const Vacancy& vacancy : gang.vacancies) trial.release(vacancy.claim);
  for (const auto& [arrival, pod] : scheduler.books_.departing()) {
    if (!is_as_good_as_gone(*pod, gang, now)) continue;
    trial.release(*pod->claim);
    accounts.without(pod->entry.charge);
  }
  for (const auto& [node, post] : scheduler.plan_fence_for(gang, /*leavers_stay=*/false, now)) {
    trial.claim(post);
  }
}

// The ways in which it could pay for evictions, the one that spares its own queue first.
std::vector<Payer> Scheduler::list_payers(const Gang& gang, const Amounts& demand, Time now) {
  if (!cluster_.settings().evictions) return {};
  Supposing accounts(books_.accounts());
  for (const auto& [arrival, pod] : books_.departing()) {
    if (books_.tree().has_guarantees() && is_as_good_as_gone(*pod, gang, now)) {
      accounts.without(pod->entry.charge);
    }
  }
  const std::optional<Charge> own_victims = books_.sum_lower(gang.queue, gang.priority());
  std::vector<Payer> at_once;
  std::vector<Payer> after_its_own;
  if (own_victims) after_its_own.push_back(gang.payer());
  for (const QueueId within : books_.tree()[gang.queue].path) {
    if (!books_.accounts().is_promised(within, demand)) continue;
    Payer payer{gang.queue, gang.is_firm, within, demand[kGpu] > 0};
    const bool is_within = books_.accounts().stays_within_guarantee(payer, demand);
    if (is_within) at_once.push_back(payer);
    // A demand names no GPU model yet, so it may still exceed the guarantee of the one it gets.
    const bool may_exceed = !is_within || books_.accounts().exceeds_some_model(within, demand);
    if (!own_victims || !may_exceed) continue;
    Supposing at_best(books_.accounts());
    at_best.without(*own_victims);
    payer.may_shrink = true;
    if (books_.accounts().stays_within_guarantee(payer, demand)) after_its_own.push_back(payer);
  }
  at_once.insert(at_once.end(), after_its_own.begin(), after_its_own.end());
  return at_once;
}

// The ask borrows `repelled`. A member with the rules of the one before it shares that one's list.
GangAsk Scheduler::keep_apart(GangAsk ask, const RollCall& roll,
                              std::vector<std::vector<NodeId>>& repelled) {
  std::vector<Neighbour> promised;
  for (const auto& [arrival, other] : preempting_) {
    const Pod* lead = find(other->preemption->lead);
    for (const Claim& claim : other->preemption->room) {
      if (lead != nullptr) promised.emplace_back(lead, claim.node);
    }
  }
  repelled.reserve(ask.members.size());
  for (std::size_t i = 0; i < std::min(ask.members.size(), roll.available().size()); ++i) {
    const Pod& pod = *roll.available()[i];
    if (i == 0 || pod.membership().peer_rules != roll.available()[i - 1]->membership().peer_rules) {
      std::vector<NodeId>& nodes =
          repelled.emplace_back(find_repelled_nodes(cluster_, books_, pod, promised));
      nodes.insert(nodes.end(), pod.rejected.begin(), pod.rejected.end());
    }
    if (!repelled.back().empty()) ask.members[i].rejected = repelled.back();
  }
  return ask;
}

// Sets the gang's hindrance if it finds none.
std::optional<Scheduler::Choice> Scheduler::choose_victims(Gang& gang, const GangAsk& ask,
                                                           std::span<const Payer> payers,
                                                           Time now) {
  fence_.lower();
  const Outlook outlook(*this, gang, now);

  const std::optional<Refusal> earlier = std::exchange(gang.hindrance, std::nullopt);
  if (!could_fit_if_empty(cluster_, ask)) return std::nullopt;
  if (!budgets_.are_known) {
    gang.hindrance = {Reason::disruption_budget,
                      "weft evicts nothing for it, because it may not list PodDisruptionBudgets."};
    return std::nullopt;
  }
  std::vector<Gang*> keeping_room;
  for (const auto& [turn, other] : keeping_room_) keeping_room.push_back(other);
  const auto is_spoken_for = [&](const Pod& pod) {
    return gang.is_fenced && reservation_->start != kNever &&
           pod.ends_by(now) <= reservation_->start && reservation_->is_on(pod.claim->node);
  };

  for (const Payer& payer : payers) {
    const Victims victims(books_, cluster_, budgets_,
                          {&gang, payer, gang.priority(), is_spoken_for}, keeping_room, now);
    ClearingAsk question{ask, payer, victims.occupants};
    for (const BudgetSpec* budget : victims.budgets) {
      question.disruptions_allowed.push_back(budgets_.allowed(*budget, now));
    }
    if (auto clearing = find_clearing(admission_, question)) {
      // Those under a budget go first, since they are the likeliest to be refused.
      std::ranges::sort(clearing->occupants, {}, [&](std::size_t index) {
        return std::pair(victims.occupants[index].budgets.empty(), index);
      });
      Choice choice{.room = std::move(clearing->room)};
      for (const std::size_t index : clearing->occupants) {
        const std::vector<Pod*>& pods = victims.occupants[index].pods;
        choice.victims.insert(choice.victims.end(), pods.begin(), pods.end());
        if (Gang* whole = victims.wholes[index]) choice.wholes.push_back(whole);
      }
      return choice;
    }

    gang.retry_at = std::min(gang.retry_at, victims.more_at);
    std::ranges::fill(question.disruptions_allowed, std::numeric_limits<int>::max());
    if (const auto regardless =
            victims.budgets.empty() ? std::nullopt : find_clearing(admission_, question)) {
      gang.hindrance = {
          Reason::disruption_budget,
          name_budgets(victims, *regardless, budgets_, gang.members.front()->spec.ref.ns, now)};
    } else if (victims.more_at != kNever && !gang.hindrance) {
      gang.hindrance =
          earlier && now < gang.backs_off_until + kStall
              ? *earlier
              : Refusal{Reason::no_room,
                        "It may not evict pods that are not yet past their minRuntime."};
    } else if (payer.within != kNoQueue && !gang.hindrance &&
               is_plainly_within_guarantee(payer, demand_of(ask), books_.accounts())) {
      gang.hindrance = {
          Reason::no_room,
          fmt::format("It is within the guarantee of queue {}, but no eviction would make room "
                      "for it without taking another queue below its own.",
                      books_.tree()[payer.within].spec.name)};
    }
  }
  return std::nullopt;
}

}  // namespace weft
