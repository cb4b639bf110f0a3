// A round: each gang that changed, or that new room could help, gets its turn.
#include <algorithm>
#include <numeric>

#include "placement/scheduler.h"

namespace weft {
namespace {

// Each member fills one vacancy of its stage. The rest are claimed again, unless room was kept anew
// for them.
std::vector<Vacancy> keep_unfilled(Gang& gang, int stage, std::ptrdiff_t members,
                                   std::span<const int> renewed_stages, const Cluster& cluster,
                                   Trial& trial) {
  std::vector<Vacancy> left;
  auto unfilled = std::ranges::count(gang.vacancies, stage, &Vacancy::stage) - members;
  for (Vacancy& vacancy : gang.vacancies) {
    const bool renewed = std::ranges::count(renewed_stages, vacancy.stage) > 0;
    if (renewed || !is_still_free(cluster[vacancy.claim.node], vacancy.claim)) continue;
    if (vacancy.stage == stage && unfilled-- <= 0) continue;
    trial.claim(left.emplace_back(std::move(vacancy)).claim);
  }
  return left;
}

// Whether pods have yet to leave before the preemptor's capacity is free.
bool awaits_departures(const Preemption& preemption, const Books& books, Time now) {
  const auto is_leaving = [&](const Pod* pod) { return pod->is_leaving(now); };
  return !preemption.victims.empty() ||
         std::ranges::any_of(preemption.room, [&](const Claim& claim) {
           return std::ranges::any_of(books.tenants(claim.node), is_leaving);
         });
}

}  // namespace

void Scheduler::advance(Time now) {
  if (!started()) return;
  books_.pass_time(now);
  review_capacity();
  while (!agenda_.empty() && agenda_.begin()->first.first <= now) {
    attend(*agenda_.begin()->second, now);
  }
  recheck_holds(now);
  if (now < plan_from_) return;
  plan_from_ = {};
  open_reviews(now);

  const auto plan_all = [&] {
    while (!changed_.empty() || cluster_.last_gain() > planned_at_) plan(now);
  };
  plan_all();
  if (now < chores_due_at_) return;
  review_marks(now);
  const bool has_more = review_cuts(now) || marks_.is_unsettled();
  chores_due_at_ = has_more ? now + NodeMarks::kReviewPeriod : kNever;
  recheck_holds(now);
  plan_all();
}

Time Scheduler::next_deadline() const {
  const Time next_review = reviews_.empty() ? kNever : reviews_.begin()->first.first;
  return std::min(agenda_.empty() ? kNever : agenda_.begin()->first.first,
                  plan_from_ != Time() ? plan_from_ : std::min(next_review, chores_due_at_));
}

void Scheduler::recheck_holds(Time now) {
  if (disturbed_.empty()) return;
  news_at_ = now;
  // The last to come gives way on a node that is overfilled.
  for (const auto& [arrival, pod] :
       std::vector<std::pair<std::uint64_t, Pod*>>(holding_.rbegin(), holding_.rend())) {
    if (!pod->holds() || !disturbed_.contains(pod->claim->node)) continue;
    Trial trial(cluster_);
    trial.release(*pod->claim);
    const bool fits = can_claim(cluster_[pod->claim->node], pod->spec.request, *pod->claim);
    trial.roll_back();
    if (fits) continue;
    requeue(*pod, "it no longer fits its node", now);
    attend(*pod, now);
  }
  const auto is_disturbed = [this](const Claim& claim) { return disturbed_.contains(claim.node); };
  for (const auto& [arrival, gang] : preempting_) {
    if (std::ranges::any_of(gang->preemption->room, is_disturbed)) mark_changed(gang);
  }
  if (reservation_ && std::ranges::any_of(reservation_->room, is_disturbed)) {
    reservation_->is_stale = true;
    mark_changed(reservation_->gang);
  }
  disturbed_.clear();
}

void Scheduler::plan(Time now) {
  for (const auto& [turn, gang] : Line(changed_)) review_queue(*gang, now);
  Line changed = std::exchange(changed_, {});
  Line round = changed;
  if (cluster_.last_gain() > planned_at_) {
    cohorts_.add_firsts_to(round);
    news_at_ = now;
  }
  // The first in line is in every round, so that each of the others is ahead of it or behind.
  if (reservation_) round.emplace(reservation_->gang->turn, reservation_->gang);
  planned_at_ = cluster_.stamp();
  ++rounds_;
  is_behind_head_ = false;
  futility_.forget_the_old(now);

  std::vector<Gang*> had_turns;
  FairOrder order(books_.accounts(), round);
  while (Gang* gang = order.next()) {
    const std::int64_t tenants = books_.count_tenants();
    const bool had_changed = changed.erase(gang->turn) > 0;
    const std::optional<Refusal> hindrance = gang->hindrance;
    const bool was_behind_head = is_behind_head_;
    plan_gang(*gang, now);
    // It has seen its own changes.
    const bool is_changed = changed_.erase(gang->turn) > 0 || had_changed;
    if (is_changed || gang->preemption || gang->hindrance != hindrance || gang->awaits_verdict ||
        std::ranges::none_of(gang->members, &Pod::waits)) {
      had_turns.push_back(gang);
    } else if (gang->retry_at < gang->review_at) {
      gang->stands_until = gang->retry_at;
      schedule_review(*gang, gang->retry_at, now);
    }
    const bool has_moved = books_.count_tenants() != tenants || gang->preemption;
    if (has_moved) {
      order.reconsider();
      news_at_ = now;
    }
    // Only a failure of one that is as it was filed speaks for the rest of its cohort.
    Gang* next = has_moved || is_changed ? cohorts_.behind(*gang) : nullptr;
    if (next != nullptr && round.emplace(next->turn, next).second) order.add(next);
    // If it gave room up, that is offered from the front of the line in a new round.
    if (cluster_.last_gain() > planned_at_) break;
    if (is_behind_head_ && !was_behind_head) {
      fence_.lower();
      order.drop_if([&](const Gang* each) {
        return !changed.contains(each->turn) && can_only_wait(*each, now);
      });
    }
  }
  changed_.merge(changed);
  fence_.lower();
  // After the round, so that the numbers are those that will stand.
  for (Gang* gang : had_turns) close_turn(*gang, now);
  chores_due_at_ = std::min(chores_due_at_, now + NodeMarks::kReviewPeriod);
}

void Scheduler::plan_gang(Gang& gang, Time now) {
  const RollCall roll(gang);
  review_remnant(gang, now);
  review_vacancies(gang, roll, now);
  gang.needed = roll.needed();
  gang.is_fenced = is_behind_head_ && must_respect_reservation(gang, roll, now);
  gang.retry_at = kNever;
  books_.strike(gang);  // What is kept for it is its own to use.
  const bool may_plan = !gang.gate.is_open() && now >= gang.owner_expected_until();
  const bool objected = may_plan && objection_to(gang, roll);
  {
    // The first in line's quota is reserved along with its room, less what it is charged already.
    Charge reserved = gang.is_fenced ? reservation_->charge : Charge();
    if (gang.is_fenced) {
      reserved.amounts = reserved.amounts.beyond(reservation_->gang->kept.amounts);
    }
    Supposing accounts(books_.accounts());
    accounts.with(reserved);
    if (may_plan) {
      const bool secured = !objected && seek_room(gang, roll, now);
      if (!secured) {
        for (Pod* pod : gang.members) {
          if (!pod->holds() || pod->membership().stage != roll.stage()) continue;
          requeue(*pod, "its gang cannot start whole", now);
          attend(*pod, now);
        }
        review_vacancies(gang, roll, now);  // Room for later stages goes with the first's.
      }
      const bool all_are_here =
          !objected && std::ssize(roll.available()) + std::ssize(roll.holders()) >= roll.needed();
      review_broken_start(gang, roll, all_are_here && !secured, now);
    }
    if (gang.preemption) {
      review_preemption(gang, now);
    } else if (may_plan && !objected) {
      make_room(gang, now);
    }
  }
  if (reservation_ && reservation_->gang == &gang && !is_behind_head_) {
    set_reservation(std::nullopt);
  }
  books_.enter(gang);
  work_gate(gang, now);
}

std::optional<Refusal> Scheduler::objection_to(const Gang& gang, const RollCall& roll) {
  if (auto complaint = planner_.check(roll.layout())) {
    return Refusal{Reason::invalid, *std::move(complaint)};
  }
  const bool is_invalid = roll.objection() && roll.objection()->reason == Reason::invalid;
  if (!gang.queue_problem.empty() && !is_invalid) {
    return Refusal{Reason::invalid, gang.queue_problem};
  }
  return roll.objection();
}

bool Scheduler::seek_room(Gang& gang, const RollCall& roll, Time now) {
  if (roll.available().empty()) return secure_minimum(gang, roll, now);
  // Behind a reservation, each try may move the fence, so like pods share one failure.
  const bool shares_failure = is_behind_head_ && gang.name.empty();
  if (shares_failure && futility_.find(Futility::Search::placement, gang, now) != nullptr) {
    return false;
  }
  // A preemptor has its turn before the head of the queue. That must not let one that was behind
  // the head take the reserved capacity in place of what its victims are about to free.
  const bool was_behind_head = gang.preemption && !gang.preemption->reserved_for_head.empty();
  if (was_behind_head && !gang.is_fenced && roll.holders().empty() &&
      (!reservation_ ||
       (reservation_->gang != &gang && must_respect_reservation(gang, roll, now)))) {
    gang.is_fenced = true;
    raise_fence(gang, now);
    const bool has_minimum = secure_minimum(gang, roll, now);
    gang.is_fenced = false;
    fence_.mark_stale();
    if (std::ranges::any_of(gang.members, &Pod::holds) ||
        awaits_departures(*gang.preemption, books_, now)) {
      return has_minimum;
    }
  }
  raise_fence(gang, now);
  const bool secured = secure_minimum(gang, roll, now);
  if (!secured && shares_failure) futility_.note(Futility::Search::placement, gang, {now});
  return secured;
}

// For a gang that found none free: by eviction, or else by waiting for it as the first in line.
void Scheduler::make_room(Gang& gang, Time now) {
  const auto is_starting = [](const Pod* pod) {
    return pod->holds() || pod->stage == Stage::binding;
  };
  if (std::ranges::none_of(gang.members, &Pod::waits) ||
      std::ranges::any_of(gang.members, is_starting)) {
    return;
  }
  if (now < gang.backs_off_until) {
    gang.retry_at = gang.backs_off_until;
    return;
  }
  const RollCall roll(gang);
  const std::optional<GangAsk> ask = roll.ask_for_next();
  const auto is_hopeless = [](const Pod* pod) { return pod->spec.is_hopeless; };
  if (std::ranges::any_of(roll.available(), is_hopeless)) {
    gang.hindrance = {Reason::no_room,
                      "No room is made for it while kube-scheduler refuses it for another reason, "
                      "which its own Event gives."};
    return;
  }
  if (!ask || preempt(gang, roll, *ask, now)) return;
  // Members past the minimum are not worth idling GPUs for.
  if (!is_behind_head_ && roll.shortfall(roll.stage()) > 0) {
    is_behind_head_ = reserve(gang, *ask, now);
  }
}

// Holds room for the members that the gate needs, and for as many more as fit.
bool Scheduler::secure_minimum(Gang& gang, const RollCall& roll, Time now) {
  const auto lacking = static_cast<std::size_t>(
      std::max(roll.needed() - static_cast<int>(roll.holders().size()), 0));
  std::vector<Pod*> members = roll.available();
  if (members.size() < lacking) return false;
  // Without the nodes that kube-scheduler just offered, if it cannot be done with them.
  const auto hold = [&](const std::vector<Pod*>& some, std::size_t at_least) {
    if (hold_most(gang, roll, some, at_least, now)) return true;
    const bool was_narrowed =
        std::ranges::any_of(some, [](const Pod* pod) { return pod->offered.has_value(); });
    for (Pod* pod : some) pod->offered.reset();
    return was_narrowed && hold_most(gang, roll, some, at_least, now);
  };

  if (lacking == 0) {
    // Shape by shape, so that a member that fits is not stuck behind one that does not.
    while (!members.empty()) {
      const Request& request = members.front()->spec.request;
      std::vector<Pod*> alike;
      std::erase_if(members, [&](Pod* pod) {
        return pod->spec.request == request && alike.emplace_back(pod) != nullptr;
      });
      hold(alike, 1);
    }
    return true;
  }
  if (hold(members, lacking)) return true;
  // A minimum can do without a GPU member that fits nowhere, if others can stand in.
  const auto fits_nowhere = [&](const Pod* pod) {
    return pod->spec.request.resources.gpus > 0 && !planner_.fits_somewhere(pod->spec.request);
  };
  if (members.size() > lacking && std::erase_if(members, fits_nowhere) > 0 &&
      members.size() >= lacking && hold(members, lacking)) {
    return true;
  }

  // The members at the gate are pinned, but those on their way to it can still move.
  bool moved = false;
  for (Pod* pod : roll.holders()) {
    if (pod->stage == Stage::at_gate) continue;
    requeue(*pod, "", now);
    attend(*pod, now);
    moved = true;
  }
  return moved && secure_minimum(gang, RollCall(gang), now);
}

// The longest run of `members`, from the first, that fits. The gang's vacancies are theirs to use.
bool Scheduler::hold_most(Gang& gang, const RollCall& roll, std::vector<Pod*> members,
                          std::size_t at_least, Time now) {
  Trial trial(cluster_);
  for (const Vacancy& vacancy : gang.vacancies) trial.release(vacancy.claim);
  std::vector<int> later_stages;
  const auto place = [&](std::size_t count) {
    GangAsk ask = roll.ask_for(std::span(members).first(count), &later_stages);
    ask.rivals = rivals_of(*members.front());
    return admission_.place(std::move(ask), gang.payer());
  };
  const auto fits = [&](std::size_t count) {
    const Trial probe(cluster_);
    return place(count).has_value();
  };

  auto claims = place(members.size());
  if (!claims) {
    if (at_least == members.size() || !fits(at_least)) return false;
    std::size_t most = at_least;
    for (std::size_t too_many = members.size(); too_many - most > 1;) {
      const std::size_t middle = std::midpoint(most, too_many);
      (fits(middle) ? most : too_many) = middle;
    }
    // Part of a segment is of no use, unless the minimum needs it.
    const std::vector<Ask> asks = roll.ask_for(members).members;
    const auto size = static_cast<std::size_t>(roll.layout().segment_size);
    const std::size_t floor = roll.needed() > std::ssize(roll.holders()) ? at_least : 0;
    while (size > 0 && most > floor && asks[most].ordinal / size == asks[most - 1].ordinal / size) {
      --most;
    }
    if (most == 0) return false;
    members.resize(most);
    claims = place(most);
    if (!claims) return false;
  }

  std::vector<Vacancy> left =
      keep_unfilled(gang, roll.stage(), std::ssize(members), later_stages, cluster_, trial);
  for (std::size_t i = 0; i < later_stages.size(); ++i) {
    left.push_back({(*claims)[members.size() + i], later_stages[i], std::nullopt, kNever});
  }
  gang.vacancies = std::move(left);
  trial.keep();
  if (!gang.is_fenced) fence_.mark_stale();

  for (std::size_t i = 0; i < members.size(); ++i) {
    Pod& pod = *members[i];
    if (reservation_ && !is_behind_head_ && reservation_->is_on((*claims)[i].node)) {
      reservation_->is_stale = true;
    }
    set_claim(pod, std::move((*claims)[i]));
    pod.admitted_to = gang.queue_name;
    pod.since = now;
    pod.plan_nomination(pod.spec.parked, now);
    move_to(pod, Stage::held);
    attend(pod, now);
  }
  return true;
}

std::vector<NodeId> Scheduler::rivals_of(const Pod& pod) const {
  std::vector<NodeId> nodes;
  const auto replicas = replicas_.find(pod.membership().service);
  if (replicas == replicas_.end()) return nodes;
  for (const auto& [arrival, other] : replicas->second) {
    if (other->gang != pod.gang && !other->spec.terminating) nodes.push_back(other->claim->node);
  }
  return nodes;
}

}  // namespace weft
