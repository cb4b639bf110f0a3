#include "placement/queue/round.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// What an attempt costs apart from its searches, with the working out of its Events.
constexpr Steps kStepsPerAttempt = 200;
constexpr Steps kStepsPerMember = 10;
// Beginning and ending a round costs about this much for each changed gang.
constexpr Steps kStepsPerChangedGang = 20;

bool is_only_waiting(const Gang& gang) {
  return gang.sort_key.is_new && !gang.members.empty() &&
         std::ranges::all_of(gang.members, &Pod::waits);
}

}  // namespace

Round::Round(SchedulingQueue& queue, const State& state, const Reservations& reservations,
             QueueingHints& hints, Steps limit, Time now)
    : queue_(queue),
      state_(state),
      reservations_(reservations),
      hints_(hints),
      now_(now),
      limit_(limit),
      order_(state.accounting().accounts(), enter_all(queue.begin_round(now))) {
  limit_ += kStepsPerChangedGang * std::ssize(changed_);
}

std::vector<Gang*> Round::enter_all(SchedulingQueue::Due due) {
  changed_ = std::move(due.changed);
  std::vector<Gang*> gangs = std::move(due.heads);
  for (const auto& [sort_key, gang] : changed_) gangs.push_back(gang);
  for (Gang* gang : gangs) gang->last_due = queue_.rounds();
  for (EquivalenceClass* each : due.classes) {
    if (hints_.may_help(*each) && !each->members.empty()) {
      gangs.push_back(each->members.front().gang);
    }
  }
  std::erase_if(gangs, [this](Gang* gang) { return !enter(gang); });
  return gangs;
}

// Returns false if the gang is null, or is in this round already.
bool Round::enter(Gang* gang) {
  return gang != nullptr && std::exchange(gang->last_round, queue_.rounds()) != queue_.rounds();
}

Gang* Round::next() {
  if (queue_.has_gained_capacity()) return nullptr;
  if (has_attempted_ && state_.cluster().steps() >= limit_) {
    leave_for_later();
    return nullptr;
  }
  Gang* gang = take_next();
  if (gang == nullptr) return nullptr;
  const bool was_due = queue_.begin_attempt(*gang, now_);
  before_ = {.pods = state_.accounting().count_pods(),
             .steps = state_.cluster().steps(),
             .had_changed = changed_.erase(gang->sort_key) > 0 || was_due,
             .was_head = reservations_.is_queue_head(*gang),
             .preemption_blocker = gang->preemption_blocker};
  state_.cluster().count_steps(kStepsPerAttempt + kStepsPerMember * std::ssize(gang->members));
  return gang;
}

Gang* Round::take_next() {
  while (Gang* gang = order_.next()) {
    Gang* helped = has_just_placed_ ? gang : find_helped(gang);
    if (helped == gang) return gang;
    if (helped != nullptr) order_.add(helped);
    // A hint costs much less than a turn in the order, so a run of skips leads to a full pass.
    if (++skipped_ > 2 + order_.size() / 256) {
      skipped_ = 0;
      order_.replace_each([this](Gang* each) { return find_helped(each); });
    }
  }
  return nullptr;
}

// Returns the gang itself, or a later one of its class that has now entered the round, or null.
Gang* Round::find_helped(Gang* gang) {
  if (gang->equivalents == nullptr || gang->last_due == queue_.rounds()) return gang;
  Gang* helped = hints_.find_helped(*gang->equivalents, gang->sort_key);
  return helped == gang || enter(helped) ? helped : nullptr;
}

void Round::leave_for_later() {
  // A few changed gangs are all left to the next round, so that a new preemptor is not deferred.
  const bool are_many = changed_.size() > 2 * state_.settings().work_limits.many_gangs;
  while (Gang* gang = order_.next()) {
    if (changed_.contains(gang->sort_key)) {
      if (!are_many || !is_only_waiting(*gang)) continue;
      changed_.erase(gang->sort_key);
      if (gang->equivalents == nullptr) queue_.file(*gang, GangStatus(*gang, reservations_));
    } else {
      gang = find_helped(gang);
      const bool only_takes_part =
          gang != nullptr && reservations_.is_queue_head(*gang) && !queue_.offers_freed_capacity();
      if (gang == nullptr || only_takes_part) continue;
    }
    if (gang->equivalents == nullptr || hints_.could_fit(*gang)) {
      queue_.mark_due(*gang);
    } else {
      queue_.defer(*gang);
    }
  }
}

std::size_t Round::count_turn(const Gang& gang, const GangStatus& status) const {
  const std::vector<Pod*>& members = status.available();
  // A gang that has recovered gives up its place at the front before its elastic members get a
  // turn.
  const bool awaits_victims =
      status.has_reservation(Reservation::Kind::preemption) && status.holders().empty();
  const int shortfall = status.shortfall(status.stage());
  if (!gang.sort_key.is_new && shortfall == 0 && !awaits_victims) return 0;
  const auto least = static_cast<std::size_t>(std::max(shortfall, 1));
  if (members.size() <= least) return least;
  // Only the members that are within the guarantee may pass other queues' reservations.
  const bool has_heads = !reservations_.all(Reservation::Kind::queue_head).empty();
  return std::max(least, order_.count_turn(gang, members, has_heads));
}

void Round::finish_attempt(Gang& gang, const GangStatus& status, bool has_used_its_turn) {
  // The queue heads are in every round, and their number is bounded. If they used up the budget, no
  // other gang would get its attempt.
  if (before_.was_head) limit_ += state_.cluster().steps() - before_.steps;
  has_attempted_ = has_attempted_ || !before_.was_head;
  has_just_placed_ = state_.accounting().count_pods() > before_.pods;
  if (has_used_its_turn) {
    // The gang counts as changed, so that it has its next turn even if this round ends early.
    changed_[gang.sort_key] = &gang;
    gang.last_due = queue_.rounds();
    order_.add(&gang);
    order_.reconsider(gang.queue);
    queue_.note_cluster_change(now_);
    return;
  }
  const bool had_news = std::exchange(gang.has_news, false);
  // The gang has seen the changes that its own attempt made.
  const bool is_changed = queue_.end_attempt(gang) || before_.had_changed;
  const bool is_preempting = reservations_.find(gang, Reservation::Kind::preemption) != nullptr;
  if (is_changed || is_preempting || gang.preemption_blocker != before_.preemption_blocker ||
      gang.awaits_verdict || gang.domain_wait || !gang.has_waiting_members()) {
    to_refile_.push_back(&gang);
  } else if (gang.retry_at < gang.timer_at) {
    queue_.retry(gang, gang.retry_at, now_);
  }

  const bool has_progressed = state_.accounting().count_pods() != before_.pods || is_preempting;
  if (has_progressed) {
    order_.reconsider(gang.queue);
    queue_.note_cluster_change(now_);
  }
  // Larger gangs are skipped only if this one failed and is unchanged since it was classified.
  const bool waits_for_time = gang.awaits_verdict || gang.domain_wait ||
                              gang.preemption_backoff.is_waiting(now_) ||
                              now_ < gang.owner_expected_until();
  if (!has_progressed && !had_news && !waits_for_time && gang.equivalents != nullptr &&
      gang.equivalents->members.size() > 1 && !reservations_.is_queue_head(gang)) {
    const GangSize size = GangSize::of(status, status.longest_stay(state_));
    queue_.add_failure(gang, status, queue_.describe_failure(Search::attempt, gang, size, now_));
  }
  // A head that only takes part, as it does in every round, says nothing new about its class.
  if (!before_.was_head || is_changed || has_progressed || queue_.offers_freed_capacity()) {
    add_next_equivalent(gang);
  }
}

void Round::add_next_equivalent(const Gang& gang) {
  if (gang.equivalents == nullptr) return;
  const auto& members = gang.equivalents->members;
  const auto next =
      std::ranges::upper_bound(members, gang.sort_key, {}, &EquivalenceClass::Member::sort_key);
  if (next != members.end() && enter(next->gang)) order_.add(next->gang);
}

std::vector<Gang*> Round::end() {
  for (const auto& [sort_key, gang] : changed_) queue_.mark_due(*gang);
  return std::move(to_refile_);
}

}  // namespace weft
