// Making room by eviction, and keeping it until the gang is bound.

#include <fmt/core.h>

#include "base/text.h"
#include "placement/neighbours.h"
#include "placement/occupants.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

// How long kube-scheduler is given to say that a pod could not start even if there were room.
constexpr Duration kVerdictWait = 1s;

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
    const Payer payer{gang.queue, gang.is_firm, within, demand[kGpu] > 0};
    if (books_.accounts().stays_within_guarantee(payer, demand)) {
      at_once.push_back(payer);
    } else if (own_victims) {
      Supposing at_best(books_.accounts());
      at_best.without(*own_victims);
      if (books_.accounts().stays_within_guarantee(payer, demand)) after_its_own.push_back(payer);
    }
  }
  at_once.insert(at_once.end(), after_its_own.begin(), after_its_own.end());
  return at_once;
}

bool Scheduler::preempt(Gang& gang, const RollCall& roll, const GangAsk& ask, Time now) {
  Pod& lead = *roll.available().front();
  const auto may_preempt = [](const Pod* pod) { return pod->spec.may_preempt; };
  if (!cluster_.settings().evictions || !std::ranges::all_of(roll.available(), may_preempt) ||
      gang.evicted_in_vain_at == gang.roster) {
    if (gang.evicted_in_vain_at != gang.roster) gang.hindrance.reset();
    return false;
  }
  const std::vector<Payer> payers = list_payers(gang, demand_of(ask), now);
  if (payers.empty()) {
    gang.hindrance.reset();
    gang.awaits_verdict = false;
    return false;
  }
  gang.awaits_verdict = lead.spec.parked == Parked::no && now < lead.seen_at + kVerdictWait;
  if (gang.awaits_verdict) {
    gang.retry_at = std::min(gang.retry_at, lead.seen_at + kVerdictWait);
    return false;
  }
  // One at a time: another's victims may yet be spared, so their room cannot be counted on.
  for (const auto& [arrival, other] : preempting_) {
    const Preemption& under_way = *other->preemption;
    if (under_way.victims.empty() || now >= under_way.stalls_at) continue;
    gang.retry_at = std::min(gang.retry_at, under_way.stalls_at);
    return false;
  }
  const bool reclaims =
      std::ranges::any_of(payers, [](const Payer& each) { return each.within != kNoQueue; });
  const auto search = reclaims ? Futility::Search::reclaim : Futility::Search::preemption;
  if (const auto* failure = find_failure(search, gang, now)) {
    gang.hindrance = failure->hindrance;
    return false;
  }

  std::vector<std::vector<NodeId>> repelled;
  std::optional<Choice> choice = choose_victims(gang, keep_apart(ask, roll, repelled), payers, now);
  if (!choice) {
    const std::int64_t pods = reclaims ? books_.count_tenants()
                                       : std::ssize(books_.list_lower(gang.queue, gang.priority()));
    futility_.note(search, gang,
                   {now, rest_after(pods + std::ssize(cluster_.nodes())), gang.hindrance});
    return false;
  }
  gang.hindrance.reset();
  Preemption& preemption = begin_preemption(gang, lead, std::move(choice->room), now);
  for (Gang* whole : choice->wholes) {
    drop_vacancies(*whole);
    books_.enter(*whole);
    mark_changed(whole);
  }
  for (Pod* victim : choice->victims) doom(*victim, gang, now);
  RoomClaim claim{.victims = {preemption.victims.begin(), preemption.victims.end()}};
  for (const Claim& each : preemption.room) {
    const Node& node = cluster_[each.node];
    claim.parts_by_node[node.spec.name] += node.parts_of(each.resources);
  }
  lead.writer.claim(std::move(claim));
  attend(lead, now);
  return true;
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
  lower_fence();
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

Preemption& Scheduler::begin_preemption(Gang& gang, const Pod& lead, std::vector<Claim> room,
                                        Time now) {
  Time until = now;
  for (const Claim& claim : room) {
    for (const Pod* tenant : books_.tenants(claim.node)) {
      if (tenant->is_leaving(now)) until = std::max(until, tenant->ends_by(now));
    }
  }
  preempting_[gang.turn.arrival] = &gang;
  if (reservation_) reservation_->is_stale = true;
  return gang.preemption.emplace(Preemption{.lead = lead.uid(),
                                            .room = std::move(room),
                                            .began = now,
                                            .until = until + kPatience,
                                            .stalls_at = now + kStall,
                                            .roster = gang.roster});
}

// After a restart. The room is planned anew on the same nodes, before anyone else has a turn.
void Scheduler::resume_preemption(Pod& lead, Time now) {
  const RoomClaim& claim = *lead.spec.room_claim;
  Gang& gang = *lead.gang;
  if (gang.preemption) return;
  std::vector<Claim> room;
  for (const auto& [name, parts] : claim.parts_by_node) {
    const auto node = cluster_.find(name);
    if (node) room.push_back({*node, {.gpus = parts / kWholeGpu}});
  }
  Preemption& preemption = begin_preemption(gang, lead, std::move(room), now);
  for (const std::string& uid : claim.victims) {
    Pod* victim = find(uid);
    const bool is_there = victim != nullptr && victim->stage == Stage::bound && victim->spec.ours;
    if (is_there && !victim->evicted) doom(*victim, gang, now);
    preemption.has_evicted |= !is_there || victim->spec.terminating;
  }
  lead.writer.claim(claim);
}

// Whether the gang will fit its room, which is planned anew if need be.
bool Scheduler::confirm_room(Gang& gang, GangAsk ask, Time now) {
  std::vector<Claim>& room = gang.preemption->room;
  lower_fence();
  const Outlook outlook(*this, gang, now);
  if (room.size() == ask.members.size()) {
    Trial trial(cluster_);
    std::size_t fitting = 0;
    while (fitting < room.size() &&
           can_claim(cluster_[room[fitting].node], *ask.members[fitting].request, room[fitting])) {
      trial.claim(room[fitting++]);
    }
    if (fitting == room.size() && !admission_.find_breach(room, gang.payer())) return true;
  }
  ask.allowance.assign(cluster_.nodes().size(), 0);
  for (const Claim& each : room) ask.allowance[static_cast<std::size_t>(each.node)] = kMaxAmount;
  // kube-scheduler may have rejected a node only because it had not yet seen a victim go.
  for (Ask& member : ask.members) member.rejected = {};
  auto anew = admission_.place(std::move(ask), gang.payer());
  if (!anew) return false;
  room = *std::move(anew);
  return true;
}

void Scheduler::review_preemption(Gang& gang, Time now) {
  Preemption& preemption = *gang.preemption;
  fenced_for_.reset();
  std::vector<Claim> taken_up;
  const Pod* lead = find(preemption.lead);
  bool is_bound = lead != nullptr && lead->stage >= Stage::bound;
  for (const Pod* pod : gang.members) {
    if (pod->holds() || pod->is_being_bound()) taken_up.push_back(*pod->claim);
    is_bound |= pod->stage >= Stage::bound && pod->spec.terms.bound_at >= preemption.began;
  }
  if (is_bound && !gang.gate.is_open()) {
    gang.setbacks = 0;
    end_preemption(gang, now);
    return;
  }
  if (!taken_up.empty()) {
    if (!std::exchange(preemption.is_taken_up, true)) {
      preemption.room = std::move(taken_up);
      preemption.until = std::min(preemption.until, now + kHold);
    }
    spare_victims(preemption, now);
    return;
  }
  preemption.is_taken_up = false;

  const RollCall roll(gang);
  const auto ask = objection_to(gang, roll) ? std::nullopt : roll.ask_for_next();
  if (lead == nullptr || lead->gang != &gang || !ask || now >= preemption.until ||
      !confirm_room(gang, *ask, now)) {
    abandon_preemption(gang, now);
    return;
  }
  gang.retry_at = std::min(gang.retry_at, preemption.until);
  if (lead->writer.has_stored_claim()) evict_next(preemption, now);
}

void Scheduler::end_preemption(Gang& gang, Time now) {
  Preemption preemption = *std::exchange(gang.preemption, std::nullopt);
  preempting_.erase(gang.turn.arrival);
  spare_victims(preemption, now);
  if (Pod* lead = find(preemption.lead)) {
    lead->writer.claim(std::nullopt);
    attend(*lead, now);
  }
  fenced_for_.reset();
  books_.enter(gang);
  mark_changed(&gang);
  cluster_.note_gain();
}

void Scheduler::abandon_preemption(Gang& gang, Time now) {
  const Preemption& preemption = *gang.preemption;
  const bool in_vain = preemption.has_evicted && preemption.roster == gang.roster;
  if (in_vain) {
    gang.evicted_in_vain_at = gang.roster;
    gang.hindrance = gang.hindrance.value_or(Refusal{
        Reason::no_room,
        "Pods were evicted for it and it still did not start, so it evicts no more until its "
        "members change."});
  }
  gang.backs_off_until = now + backoff(gang.setbacks++, in_vain ? 10s : 1s, 5min);
  end_preemption(gang, now);
}

}  // namespace weft
