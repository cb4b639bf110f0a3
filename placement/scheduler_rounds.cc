// A round: each gang that changed, or that new room could help, gets its turn.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

// Pods of one gang are created in a burst, and their owner is seen at about the same time.
constexpr Duration kOwnerWait = 2s;
constexpr Duration kBurst = 300ms;

bool waits(const Pod* pod) { return pod->stage == Stage::waiting; }

// Until when a gang is left alone in case the watch is about to show its owner.
Time owner_expected_until(const Gang& gang) {
  Time until;
  for (const Pod* pod : gang.members) {
    if (waits(pod) && pod->membership().owner_unseen)
      until = std::max(until, pod->seen_at + kOwnerWait);
  }
  return until;
}

}  // namespace

void Scheduler::advance(Time now) {
  if (!started()) return;
  while (!agenda_.empty() && agenda_.begin()->first.first <= now)
    attend(*agenda_.begin()->second, now);
  recheck_holds(now);
  if (now < plan_from_) return;
  plan_from_ = {};
  while (!reviews_.empty() && reviews_.begin()->first.first <= now)
    mark_changed(reviews_.extract(reviews_.begin()).mapped());
  // A gang that gives up its room may free it for one earlier in the line.
  while (!changed_.empty() || cluster_.last_gain() > planned_at_) plan(now);
}

Time Scheduler::next_deadline() const {
  const Time next_review = reviews_.empty() ? kNever : reviews_.begin()->first.first;
  return std::min(agenda_.empty() ? kNever : agenda_.begin()->first.first,
                  plan_from_ != Time() ? plan_from_ : next_review);
}

void Scheduler::recheck_holds(Time now) {
  if (disturbed_.empty()) return;
  // The last to come gives way on a node that is overfilled.
  for (const auto& [arrival, pod] :
       std::vector<std::pair<std::uint64_t, Pod*>>(holding_.rbegin(), holding_.rend())) {
    if (!pod->holds() || !disturbed_.contains(pod->claim->node)) continue;
    Trial trial(cluster_);
    trial.release(*pod->claim);
    const bool fits = can_claim(cluster_[pod->claim->node], pod->spec.request, pod->claim->gpus);
    trial.roll_back();
    if (fits) continue;
    requeue(*pod, "it no longer fits its node", now);
    attend(*pod, now);
  }
  disturbed_.clear();
}

void Scheduler::plan(Time now) {
  const Line changed = std::exchange(changed_, {});
  Line round = changed;
  if (cluster_.last_gain() > planned_at_) round.insert(waiting_.begin(), waiting_.end());
  planned_at_ = cluster_.stamp();
  for (const auto& [turn, gang] : round) {
    plan_gang(*gang, now);
    changed_.erase(turn);  // It has seen its own changes.
  }
  // After the round, so that the numbers are those that will stand.
  for (const auto& [turn, gang] : round) {
    if (changed.contains(turn) || std::ranges::none_of(gang->members, waits)) report(*gang, now);
  }
}

void Scheduler::plan_gang(Gang& gang, Time now) {
  const RollCall roll(gang);
  review_vacancies(gang, roll, now);
  gang.needed = roll.needed();
  if (!gang.gate.is_open() && now >= owner_expected_until(gang)) {
    const bool objected = objection_to(roll).has_value();
    const bool secured = !objected && secure_minimum(gang, roll, now);
    if (!secured) {
      for (Pod* pod : gang.members) {
        if (!pod->holds() || pod->membership().stage != roll.stage()) continue;
        requeue(*pod, "its gang cannot start whole", now);
        attend(*pod, now);
      }
    }
    const bool all_are_here =
        !objected && std::ssize(roll.available()) + std::ssize(roll.holders()) >= roll.needed();
    review_broken_start(gang, roll, all_are_here && !secured, now);
  }
  work_gate(gang, now);
}

std::optional<Refusal> Scheduler::objection_to(const RollCall& roll) {
  if (auto complaint = planner_.check(roll.layout()))
    return Refusal{Reason::invalid, *std::move(complaint)};
  return roll.objection();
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
    const auto narrowed = std::ranges::count_if(
        some, [](Pod* pod) { return std::exchange(pod->offered, std::nullopt).has_value(); });
    return narrowed > 0 && hold_most(gang, roll, some, at_least, now);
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
    return planner_.place(ask);
  };
  const auto fits = [&](std::size_t count) {
    const Trial probe(cluster_);
    return place(count).has_value();
  };

  auto claims = place(members.size());
  if (!claims) {
    if (at_least == members.size() || !fits(at_least)) return false;
    for (std::size_t too_many = members.size(); too_many - at_least > 1;) {
      const std::size_t middle = std::midpoint(at_least, too_many);
      (fits(middle) ? at_least : too_many) = middle;
    }
    members.resize(at_least);
    claims = place(at_least);
  }

  // Each member fills one vacancy of its stage; the rest stay, unless room was kept anew for them.
  std::vector<Vacancy> left;
  auto unfilled =
      std::ranges::count(gang.vacancies, roll.stage(), &Vacancy::stage) - std::ssize(members);
  for (Vacancy& vacancy : gang.vacancies) {
    const bool renewed = std::ranges::count(later_stages, vacancy.stage) > 0;
    if (renewed || !is_still_free(cluster_[vacancy.claim.node], vacancy.claim)) continue;
    if (vacancy.stage == roll.stage() && unfilled-- <= 0) continue;
    trial.claim(left.emplace_back(std::move(vacancy)).claim);
  }
  for (std::size_t i = 0; i < later_stages.size(); ++i) {
    left.push_back({(*claims)[members.size() + i], later_stages[i], std::nullopt,
                    now + std::max(cluster_.settings().restart_hold, kHold)});
  }
  gang.vacancies = std::move(left);
  trial.keep();

  for (std::size_t i = 0; i < members.size(); ++i) {
    Pod& pod = *members[i];
    set_claim(pod, std::move((*claims)[i]));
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

// Kept room is given up when its time is over, when the gang has its minimum without it, or when
// nothing is left that could fill it.
void Scheduler::review_vacancies(Gang& gang, const RollCall& roll, Time now) {
  if (gang.vacancies.empty()) return;
  const bool alive = std::ranges::any_of(
      gang.members, [](const Pod* pod) { return pod->stage != Stage::succeeded; });
  const bool is_abandoned = !alive && gang.controller.empty();
  const bool never_started = !roll.is_running() && roll.holders().empty() && !gang.gate.is_open();
  std::map<int, int> wanted;
  bool lapsed = false;
  std::erase_if(gang.vacancies, [&](const Vacancy& vacancy) {
    if (!wanted.contains(vacancy.stage))
      wanted[vacancy.stage] = gang.members.empty() ? kMaxGangSize : roll.shortfall(vacancy.stage);
    const bool is_wanted = vacancy.rank ? wanted[vacancy.stage]-- > 0 : !never_started;
    if (is_wanted && !is_abandoned && now < vacancy.until) return false;
    lapsed = lapsed || (is_wanted && vacancy.rank);
    cluster_.release(vacancy.claim);
    return true;
  });
  const auto witness = std::ranges::find_if(gang.members, &Pod::runs);
  if (const int short_by = roll.shortfall(roll.stage());
      lapsed && short_by > 0 && witness != gang.members.end()) {
    notify(**witness, "GangBelowMinimum",
           fmt::format(
               "Gang {} is still {} below its minimum, and the room for them is no longer kept.",
               printable(gang.name), count_of(short_by, "member")));
  }
}

// A start that broke off is completed if the rest still fit, and otherwise undone.
void Scheduler::review_broken_start(Gang& gang, const RollCall& roll, bool rest_cannot_fit,
                                    Time now) {
  if (std::ranges::count(gang.members, Stage::binding, &Pod::stage) > 0) return;
  if (roll.stranded().empty()) {
    gang.undo_at = kNever;
    // Nothing was bound, or all was; either way no room is owed.
    if (!std::exchange(gang.broken_start, "").empty() && !roll.is_running()) drop_vacancies(gang);
    return;
  }
  gang.broken_start = roll.stranded().front()->spec.start_id;
  gang.gate.resume(gang.broken_start);
  gang.undo_at = std::min(gang.undo_at, now + kHold);
  const bool under_way = std::ranges::any_of(gang.members, &Pod::holds);
  if (!rest_cannot_fit && (now < gang.undo_at || under_way)) return;
  drop_vacancies(gang);
  if (!cluster_.settings().evictions) return;
  for (Pod* pod : roll.stranded()) {
    notify(*pod, "StartUndone",
           fmt::format("Evicted, because the start of gang {} broke off and cannot be completed.",
                       printable(gang.name)));
    pod->evicted = true;
    pod->writer.evict();
    attend(*pod, now);
  }
}

void Scheduler::drop_vacancies(Gang& gang) {
  for (const Vacancy& vacancy : std::exchange(gang.vacancies, {})) cluster_.release(vacancy.claim);
}

std::int64_t Scheduler::gpus_set_aside() {
  if (set_aside_.first == planned_at_) return set_aside_.second;
  std::int64_t gpus = 0;
  for (const auto& [arrival, pod] : holding_) gpus += pod->claim->resources.gpus;
  for (const auto& [time, gang] : reviews_) {
    for (const Vacancy& vacancy : gang->vacancies) gpus += vacancy.claim.resources.gpus;
  }
  set_aside_ = {planned_at_, gpus};
  return gpus;
}

Refusal Scheduler::explain(Gang& gang, const RollCall& roll) {
  if (auto objection = objection_to(roll)) return *std::move(objection);
  const auto lacking = static_cast<std::size_t>(
      std::max(roll.needed() - static_cast<int>(roll.holders().size()), 1));
  if (roll.available().size() < lacking) {
    const auto paused =
        std::ranges::find_if(gang.members, [](const Pod* pod) { return waits(pod) && pod->pause; });
    if (paused == gang.members.end())
      return {Reason::gang_incomplete,
              fmt::format("Waits until the members of gang {} that come before it are bound.",
                          printable(gang.name))};
    const Refusal& why = (*paused)->pause->why;
    return {why.reason, fmt::format("Gang {} waits for its member {}: {}", printable(gang.name),
                                    (*paused)->spec.ref.name, why.detail)};
  }
  Trial with_its_own_room(cluster_);
  for (const Vacancy& vacancy : gang.vacancies) with_its_own_room.release(vacancy.claim);
  std::vector<int> later_stages;
  Refusal refusal =
      planner_.explain(roll.ask_for(std::span(roll.available()).first(lacking), &later_stages));
  if (const std::int64_t gpus = gpus_set_aside(); gpus > 0 && refusal.reason == Reason::no_room) {
    refusal.detail += fmt::format(
        " Not counted as free: {} set aside for pods that are starting or being replaced.",
        count_of(gpus, "GPU"));
  }
  return refusal;
}

// Tells the waiting members why, and decides when the gang is next looked at.
void Scheduler::report(Gang& gang, Time now) {
  Time review_at = kNever;
  const RollCall roll(gang);
  const bool still_forming = roll.objection() &&
                             roll.objection()->reason == Reason::gang_incomplete &&
                             now < gang.last_joined + kBurst;
  if (const Time quiet_until =
          std::max(owner_expected_until(gang), still_forming ? gang.last_joined + kBurst : Time());
      now < quiet_until) {
    gang.reason = Reason::gang_incomplete;
    review_at = quiet_until;
  } else if (std::ranges::any_of(gang.members, waits) && !gang.gate.is_open()) {
    std::optional<Refusal> shared;
    for (Pod* pod : gang.members) {
      if (!waits(pod)) continue;
      Refusal refusal{Reason::invalid, pod->spec.invalid};
      if (pod->spec.invalid.empty() && pod->pause) refusal = pod->pause->why;
      if (refusal.detail.empty()) refusal = shared ? *shared : shared.emplace(explain(gang, roll));
      if (pod->reporter.update(refusal, now))
        notify(*pod, name_of(refusal.reason), std::move(refusal.detail));
      review_at = std::min(review_at, pod->reporter.review_at());
    }
    gang.reason.reset();
  }
  const bool mends_a_start =
      roll.is_running() || std::ranges::any_of(gang.vacancies, [](const Vacancy& each) {
        return each.rank.has_value();
      });
  file_away(gang, mends_a_start, review_at, now);
}

void Scheduler::file_away(Gang& gang, bool goes_first, Time review_at, Time now) {
  reviews_.erase({gang.review_at, gang.turn.arrival});
  waiting_.erase(gang.turn);
  if (gang.members.empty() && gang.vacancies.empty()) {
    gangs_.erase(std::string(gang.key));
    return;
  }
  const Gang::Turn before = gang.turn;
  gang.turn.is_new = !goes_first;
  if (const auto member = std::ranges::find_if(gang.members, waits); member != gang.members.end()) {
    gang.turn.minus_priority = -std::int64_t{(*member)->spec.priority};
    // Pods that succeeded long ago give a gang no seniority.
    if (!goes_first)
      gang.turn.created = std::ranges::min(gang.members, {}, [](const Pod* pod) {
                            return pod->stage == Stage::succeeded ? kNever : pod->spec.created;
                          })->spec.created;
    waiting_[gang.turn] = &gang;
  }
  if (changed_.erase(before) > 0) mark_changed(&gang);

  for (const Vacancy& vacancy : gang.vacancies) review_at = std::min(review_at, vacancy.until);
  if (gang.undo_at > now) review_at = std::min(review_at, gang.undo_at);
  gang.review_at = std::max(review_at, now + 1ms);
  if (review_at != kNever) reviews_[{gang.review_at, gang.turn.arrival}] = &gang;
}

}  // namespace weft
