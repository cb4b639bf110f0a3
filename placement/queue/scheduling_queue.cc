#include "placement/queue/scheduling_queue.h"

#include <algorithm>

namespace weft {
namespace {

// Working out why a gang waits takes a pass over the nodes, so the more gangs wait, the less often
// each is reviewed.
constexpr Duration kReviewDelayPerGang = 20ms;
constexpr Duration kIdleReviewDelay = 30s;

// Members beyond a running gang's minimum wait their turn like lone pods.
Time seniority_of(const Gang& gang, const GangStatus& status) {
  return status.is_running() && status.has_its_minimum() ? gang.waiting_since() : gang.oldest();
}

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

std::size_t SchedulingQueue::Round::count_turn(const Gang& gang, const GangStatus& status) const {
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
  const bool has_heads = !queue_.reservations_.all(Reservation::Kind::queue_head).empty();
  return std::max(least, order_.count_turn(gang, members, has_heads));
}

void SchedulingQueue::Round::finish_attempt(Gang& gang, bool has_used_its_turn) {
  if (has_used_its_turn) {
    // The gang counts as changed, so that it has its next turn even if this round ends early.
    changed_[gang.sort_key] = &gang;
    order_.add(&gang);
    queue_.note_cluster_change(now_);
    return;
  }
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
  const bool has_failed = !has_progressed && !queue_.reservations_.is_queue_head(gang);
  Gang* equivalent = has_failed && !is_changed ? nullptr : queue_.classes_.behind(gang);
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
  // The queue heads are in every round, so that each other gang is ahead of each or behind it.
  for (const Reservation& head : reservations_.all(Reservation::Kind::queue_head)) {
    gangs.emplace(head.owner->sort_key, head.owner);
  }
  planned_at_ = state_.cluster().stamp();
  ++rounds_;
  failed_searches_.expire(now);
  return gangs;
}

std::map<Gang::SortKey, const Gang*> SchedulingQueue::distinct_waiting() const {
  GangsInOrder firsts;
  classes_.add_firsts_to(firsts);
  std::map<Gang::SortKey, const Gang*> gangs(firsts.begin(), firsts.end());
  for (const auto& [key, gang] : state_.gangs()) {
    if (gang.has_waiting_members() && !waiting_.contains(gang.sort_key)) {
      gangs[gang.sort_key] = &gang;
    }
  }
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
    const GangStatus status(*gang, reservations_);
    gang->sort_key.is_new = !is_recovering(*gang, status);
    if (gang->has_waiting_members()) gang->sort_key.created = seniority_of(*gang, status);
    mark_changed(gang);
  }
}

void SchedulingQueue::refile(Gang& gang, const GangStatus& status, Duration runs_for,
                             Time review_at, Time now) {
  const bool has_recovered = !gang.sort_key.is_new && !is_recovering(gang, status);
  const bool is_changed = changed_.contains(gang.sort_key) || has_recovered;
  remove(gang);
  gang.sort_key.is_new = !is_recovering(gang, status);
  if (const auto member = std::ranges::find_if(gang.members, &Pod::waits);
      member != gang.members.end()) {
    gang.sort_key.minus_priority = -std::int64_t{(*member)->spec.priority};
    if (gang.sort_key.is_new) gang.sort_key.created = seniority_of(gang, status);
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

// Whether the gang lacks members after it has started, or has evicted pods. It then goes first.
bool SchedulingQueue::is_recovering(const Gang& gang, const GangStatus& status) const {
  const auto is_for_lost = [](const Reservation& member) { return member.rank.has_value(); };
  return (status.is_running() && !status.has_its_minimum()) ||
         status.has_reservation(Reservation::Kind::preemption) ||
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
