#include "placement/queue/scheduling_queue.h"

#include <algorithm>

namespace weft {
namespace {

// Working out why a gang waits takes a pass over the nodes, so the more gangs wait, the less often
// each is reviewed.
constexpr Duration kReviewDelayPerGang = 20ms;
constexpr Duration kIdleReviewDelay = 30s;

}  // namespace

SchedulingQueue::Round::Round(SchedulingQueue& queue, Time now)
    : queue_(queue),
      now_(now),
      changed_(std::exchange(queue.changed_, {})),
      gangs_(queue.begin_round(changed_, now)),
      order_(queue.state_.accounting().accounts(), gangs_) {}

Gang* SchedulingQueue::Round::next() {
  Gang* gang = queue_.has_gained_capacity() ? nullptr : order_.next();
  if (gang != nullptr) {
    before_ = {.pods = queue_.state_.accounting().count_pods(),
               .had_changed = changed_.erase(gang->sort_key) > 0,
               .preemption_blocker = gang->preemption_blocker};
  }
  return gang;
}

void SchedulingQueue::Round::finish_attempt(Gang& gang) {
  // The gang has seen the changes that its own attempt made.
  const bool is_changed = queue_.changed_.erase(gang.sort_key) > 0 || before_.had_changed;
  const bool is_preempting =
      queue_.reservations_.find(gang, Reservation::Kind::preemption) != nullptr;
  if (is_changed || is_preempting || gang.preemption_blocker != before_.preemption_blocker ||
      gang.awaits_verdict || !gang.has_waiting_members()) {
    to_refile_.push_back(&gang);
  } else if (gang.retry_at < gang.timer_at) {
    gang.stands_until = gang.retry_at;
    queue_.schedule_review(gang, gang.retry_at, now_);
  }

  const bool has_progressed =
      queue_.state_.accounting().count_pods() != before_.pods || is_preempting;
  if (has_progressed) {
    order_.reconsider();
    queue_.note_cluster_change(now_);
  }
  // Equivalent gangs are skipped only if this one failed and is unchanged since it was classified.
  Gang* equivalent = has_progressed || is_changed ? queue_.classes_.behind(gang) : nullptr;
  if (equivalent != nullptr && gangs_.emplace(equivalent->sort_key, equivalent).second) {
    order_.add(equivalent);
  }
}

void SchedulingQueue::Round::skip_if(const std::function<bool(const Gang&)>& is_futile) {
  if (queue_.has_gained_capacity()) return;
  order_.drop_if(
      [&](const Gang* each) { return !changed_.contains(each->sort_key) && is_futile(*each); });
}

std::vector<Gang*> SchedulingQueue::Round::end() {
  queue_.changed_.merge(changed_);
  return std::move(to_refile_);
}

GangsInOrder SchedulingQueue::begin_round(GangsInOrder changed, Time now) {
  GangsInOrder gangs = std::move(changed);
  if (has_gained_capacity()) {
    classes_.add_firsts_to(gangs);
    note_cluster_change(now);
  }
  // The queue head is in every round, so that each other gang is either ahead of it or behind it.
  if (const Reservation* head = reservations_.queue_head()) {
    gangs.emplace(head->owner->sort_key, head->owner);
  }
  planned_at_ = state_.cluster().stamp();
  ++rounds_;
  failed_searches_.expire(now);
  return gangs;
}

void SchedulingQueue::mark_changed(Gang* gang) {
  if (gang != nullptr) changed_[gang->sort_key] = gang;
}

void SchedulingQueue::retry_blocked_by_pdbs() {
  for (const auto& [sort_key, gang] : waiting_) {
    if (gang->is_blocked_by_pdb()) mark_changed(gang);
  }
}

void SchedulingQueue::sort_initial_gangs() {
  for (const auto& [sort_key, gang] : std::exchange(changed_, {})) {
    gang->sort_key.is_new = reservations_.find(*gang, Reservation::Kind::preemption) == nullptr &&
                            std::ranges::none_of(gang->members, &Pod::runs);
    if (gang->has_waiting_members()) gang->sort_key.created = gang->oldest();
    mark_changed(gang);
  }
}

void SchedulingQueue::refile(Gang& gang, const GangStatus& status, Duration runs_for,
                             Time review_at, Time now) {
  const bool is_changed = changed_.contains(gang.sort_key);
  remove(gang);
  gang.sort_key.is_new = !is_recovering(gang, status);
  if (const auto member = std::ranges::find_if(gang.members, &Pod::waits);
      member != gang.members.end()) {
    gang.sort_key.minus_priority = -std::int64_t{(*member)->spec.priority};
    if (gang.sort_key.is_new) gang.sort_key.created = gang.oldest();
    waiting_[gang.sort_key] = &gang;
    classes_.add(gang, status, runs_for, now);
  }
  if (is_changed) mark_changed(&gang);

  Time& due = gang.stands_until;
  for (const Reservation& member : reservations_.of(gang, Reservation::Kind::member)) {
    due = std::min(due, member.until);
  }
  due = std::min(due, gang.retry_at);
  if (gang.rollback_at > now) due = std::min(due, gang.rollback_at);
  schedule_review(gang, review_at, now);
}

void SchedulingQueue::remove(Gang& gang) {
  timers_.cancel(&gang);
  waiting_.erase(gang.sort_key);
  changed_.erase(gang.sort_key);
  classes_.remove(gang);
}

// Whether the gang has started, lost members or evicted pods, any of which moves it to the front.
bool SchedulingQueue::is_recovering(const Gang& gang, const GangStatus& status) const {
  const auto is_for_lost = [](const Reservation& member) { return member.rank.has_value(); };
  return status.is_running() || status.has_reservation(Reservation::Kind::preemption) ||
         std::ranges::any_of(reservations_.of(gang, Reservation::Kind::member), is_for_lost);
}

// The gang is skipped if the cluster has not changed since its last attempt, and no cached failure
// hid a change from that attempt.
void SchedulingQueue::review(Gang& gang, Time now) {
  const bool depends_on_time = reservations_.is_queue_head(gang) || gang.is_blocked_by_pdb();
  const Duration cache_time = cache_time_for(state_.accounting().count_pods());
  if (depends_on_time || now >= gang.stands_until ||
      gang.reported_at <= cluster_changed_at() + cache_time) {
    mark_changed(&gang);
  } else {
    schedule_review(gang, now + kIdleReviewDelay, now);
  }
}

void SchedulingQueue::schedule_review(Gang& gang, Time at, Time now) {
  at = std::max(at, now + kReviewDelayPerGang * std::ssize(waiting_));
  timers_.set(&gang, std::max(std::min(at, gang.stands_until), now + 1ms));
}

const FailedSearchCache::Failure* SchedulingQueue::find_failure(const FailedSearchCache::Key& key,
                                                                Gang& gang, Time now) {
  const FailedSearchCache::Failure* failure = failed_searches_.find(key, now);
  if (failure != nullptr && failure->at < cluster_changed_at()) {
    gang.retry_at = std::min(gang.retry_at, failure->stands_until() + 1ms);
  }
  return failure;
}

}  // namespace weft
