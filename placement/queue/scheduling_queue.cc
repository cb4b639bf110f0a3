#include "placement/queue/scheduling_queue.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "placement/state/runtime_prediction.h"

namespace weft {
namespace {

constexpr Duration kIdleReviewDelay = 30s;
constexpr std::int64_t kGangsPerMillisecondOfAlignment = 10;

constexpr Duration kLongCacheTime = 50ms;
constexpr Duration kReorderingDelayPerClass = 2ms;

// A gang rests for about a hundred times as long as its attempt takes.
constexpr std::int64_t kMembersPerMillisecondOfRest = 10;
constexpr std::int64_t kFewestMembersToRest = 32;

// The next gang of its class follows it into a round. A restart gives a running gang a new place.
bool may_lead_to_a_placement(const Gang* gang) {
  const auto may_restart = [](const Pod* pod) { return pod->membership().restarts_on_gpu_failure; };
  return gang->equivalents != nullptr || gang->has_unbound_members() ||
         std::ranges::any_of(gang->members, may_restart);
}

// Members beyond a running gang's minimum wait their turn like lone pods.
Time seniority_of(const Gang& gang, const GangStatus& status) {
  return status.is_running() && status.has_its_minimum() ? gang.waiting_since() : gang.oldest();
}

}  // namespace

SchedulingQueue::Due SchedulingQueue::begin_round(Time now) {
  const std::size_t many = state_.settings().work_limits.many_gangs;
  while (changed_.size() < many && !deferred_.empty()) {
    Gang* gang = deferred_.begin()->second;
    cancel_deferral(*gang);
    mark_due(*gang);
  }
  Due due{std::exchange(changed_, {})};
  offers_freed_capacity_ = has_gained_capacity();
  const std::int64_t classes = std::ssize(classes_.all());
  reorders_heads_ =
      offers_freed_capacity_ && (std::cmp_less_equal(classes, many) || now >= reorders_heads_at_);
  if (reorders_heads_) reorders_heads_at_ = now + kReorderingDelayPerClass * classes;
  if (offers_freed_capacity_) {
    due.classes = classes_.all();
    note_cluster_change(now);
  }
  // The queue heads take part if any gang may be placed, so that it is ahead of each or behind it.
  const auto heads = reservations_.all(Reservation::Kind::queue_head);
  if (offers_freed_capacity_ || std::ranges::any_of(heads, &Reservation::is_stale) ||
      std::ranges::any_of(due.changed | std::views::values, may_lead_to_a_placement)) {
    for (const Reservation& head : heads) due.heads.push_back(head.owner);
  }
  planned_at_ = state_.cluster().stamp();
  ++rounds_;
  return due;
}

bool SchedulingQueue::begin_attempt(Gang& gang, Time now) {
  const std::int64_t members = std::ssize(gang.members);
  if (members >= kFewestMembersToRest) {
    gang.rests_until = now + Duration(members / kMembersPerMillisecondOfRest);
  }
  if (gang.equivalents != nullptr) gang.equivalents->awaits_a_repeat = false;
  const bool was_resting = resting_.erase(gang.sort_key) > 0;
  return cancel_deferral(gang) || was_resting;
}

void SchedulingQueue::defer(Gang& gang) {
  if (gang.deferral == 0) deferred_[gang.deferral = ++deferrals_] = &gang;
}

bool SchedulingQueue::cancel_deferral(Gang& gang) {
  return deferred_.erase(std::exchange(gang.deferral, 0)) > 0;
}

std::vector<Gang*> SchedulingQueue::list_distinct_waiting() const {
  std::vector<Gang*> gangs;
  for (const EquivalenceClass* each : classes_.all()) {
    if (!each->members.empty()) gangs.push_back(each->members.front().gang);
  }
  for (const auto& [sort_key, gang] : unclassified_) {
    if (gang->has_waiting_members()) gangs.push_back(gang);
  }
  std::ranges::sort(gangs, {}, &Gang::sort_key);
  return gangs;
}

void SchedulingQueue::mark_changed(Gang* gang) {
  if (gang == nullptr) return;
  gang->has_news = true;
  mark_due(*gang);
}

void SchedulingQueue::mark_due(Gang& gang) {
  changed_[gang.sort_key] = &gang;
  if (gang.equivalents == nullptr) unclassified_[gang.sort_key] = &gang;
}

void SchedulingQueue::mark_changed_soon(Gang* gang, Time now) {
  if (gang == nullptr || gang->members.empty() || !is_resting(*gang, now)) {
    mark_changed(gang);
  } else if (resting_.emplace(gang->sort_key, gang).second) {
    gang->has_news = true;
    timers_.set_no_later_than(gang, gang->rests_until);
  }
}

void SchedulingQueue::end_rests() {
  for (const auto& [sort_key, gang] : std::exchange(resting_, {})) mark_changed(gang);
}

void SchedulingQueue::retry_blocked_by_pdbs() {
  for (const auto& [sort_key, gang] : blocked_by_pdbs_) defer(*gang);
  ++changes_;
}

void SchedulingQueue::retry(Gang& gang, Time at, Time now) {
  if (at >= gang.stands_until && gang.timer_at != kNever) return;
  gang.retry_at = std::min(gang.retry_at, at);
  gang.stands_until = std::min(gang.stands_until, at);
  timers_.set_no_later_than(&gang, std::max(align(at), now + 1ms));
}

void SchedulingQueue::note_cluster_change(Time now) {
  cluster_changed_at_ = now;
  ++changes_;
}

void SchedulingQueue::sort_initial_gangs() {
  unclassified_.clear();
  for (const auto& [sort_key, gang] : std::exchange(changed_, {})) {
    const GangStatus status(*gang, reservations_);
    gang->sort_key.is_new = !is_recovering(*gang, status);
    gang->sort_key.expedited = find_expedited(*gang);
    if (gang->has_waiting_members()) gang->sort_key.created = seniority_of(*gang, status);
    mark_changed(gang);
  }
}

void SchedulingQueue::reconfigure(Gang& gang) {
  Gang::SortKey key = gang.sort_key;
  key.expedited = find_expedited(gang);
  set_sort_key(gang, key);
  mark_changed(&gang);
}

void SchedulingQueue::update_order(Gang& gang, Time now) {
  Gang::SortKey key = gang.sort_key;
  key.gpu_seconds = predict_gpu_seconds(gang, now);
  set_sort_key(gang, key);
}

void SchedulingQueue::set_sort_key(Gang& gang, const Gang::SortKey& key) {
  if (key == gang.sort_key) return;
  const bool was_waiting = waiting_.contains(gang.sort_key);
  unfile(gang);
  gang.sort_key = key;
  if (was_waiting) waiting_[key] = &gang;
  mark_changed(&gang);
}

// Returns the value for the gang's sort key.
std::int64_t SchedulingQueue::predict_gpu_seconds(const Gang& gang, Time now) const {
  if (state_.queue_of(gang).order != QueueOrder::shortest_first || !gang.has_waiting_members() ||
      now >= overdue_at(gang, state_.settings())) {
    return 0;
  }
  const Duration runtime = predict_runtime(state_, gang.largest_member(), gang.queue).runtime;
  const double seconds = std::chrono::duration<double>(runtime).count();
  return 1 + std::llround(to_gpus(gang.next_demand().parts) * seconds);
}

// Returns the value for the gang's sort key.
std::uint32_t SchedulingQueue::find_expedited(const Gang& gang) const {
  const std::vector<Expedited>& all = state_.settings().expedited;
  if (all.empty() || gang.members.empty()) return UINT32_MAX;
  const PodRef& member = gang.members.front()->spec.ref;
  const bool is_gang = !gang.name.empty();
  const auto found = std::ranges::find_if(all, [&](const Expedited& each) {
    return each.is_gang == is_gang && each.name == (is_gang ? gang.name : member.name) &&
           each.ns == member.ns && state_.accounting().now() < each.until &&
           gang.waiting_since() <= each.created_by;
  });
  return found == all.end() ? UINT32_MAX : static_cast<std::uint32_t>(found - all.begin());
}

void SchedulingQueue::file(Gang& gang, const GangStatus& status) {
  const std::uint32_t expedited = find_expedited(gang);
  const bool has_recovered = !gang.sort_key.is_new && !is_recovering(gang, status);
  const bool is_changed = changed_.contains(gang.sort_key) || has_recovered ||
                          (expedited != gang.sort_key.expedited && gang.has_waiting_members());
  const bool was_resting = resting_.contains(gang.sort_key);
  unfile(gang);
  gang.sort_key.is_new = !is_recovering(gang, status);
  gang.sort_key.expedited = expedited;
  if (gang.has_waiting_members()) {
    gang.sort_key.minus_priority = -std::int64_t{gang.priority()};
    if (gang.sort_key.is_new) gang.sort_key.created = seniority_of(gang, status);
    waiting_[gang.sort_key] = &gang;
    if (gang.is_blocked_by_pdb()) blocked_by_pdbs_[gang.sort_key] = &gang;
    classes_.add(gang, status, status.longest_stay(state_));
  }
  if (is_changed || was_resting) mark_changed(&gang);
}

void SchedulingQueue::refile(Gang& gang, const GangStatus& status, Time review_at, Time now) {
  file(gang, status);
  Time& due = gang.stands_until;
  for (const Reservation& member : reservations_.of(gang, Reservation::Kind::member)) {
    due = std::min(due, member.until);
  }
  if (gang.sort_key.gpu_seconds > 0) {
    gang.retry_at = std::min(gang.retry_at, overdue_at(gang, state_.settings()));
  }
  due = std::min(due, gang.retry_at);
  if (gang.sort_key.expedited != UINT32_MAX) {
    due = std::min(due, state_.settings().expedited[gang.sort_key.expedited].until);
  }
  if (gang.rollback_at > now) due = std::min(due, gang.rollback_at);
  schedule_review(gang, review_at, now);
}

void SchedulingQueue::unfile(Gang& gang) {
  for (GangsInOrder* each : {&waiting_, &changed_, &unclassified_, &resting_, &blocked_by_pdbs_}) {
    each->erase(gang.sort_key);
  }
  classes_.remove(gang);
}

void SchedulingQueue::remove(Gang& gang) {
  timers_.cancel(&gang);
  cancel_deferral(gang);
  unfile(gang);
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
  const bool depends_on_time =
      reservations_.is_queue_head(gang) ||
      (gang.is_blocked_by_pdb() && state_.pdbs().counts_unseen_evictions(gang.reported_at));
  const Duration cache_time = cache_time_for(state_.accounting().count_pods());
  if (depends_on_time || now >= gang.stands_until || resting_.contains(gang.sort_key) ||
      gang.reported_at <= cluster_changed_at() + cache_time) {
    mark_due(gang);
  } else {
    schedule_review(gang, now + kIdleReviewDelay, now);
  }
}

void SchedulingQueue::schedule_review(Gang& gang, Time at, Time now) {
  at = std::max(at,
                now + state_.settings().work_limits.review_delay_per_gang * std::ssize(waiting_));
  timers_.set(&gang, std::max(align(std::min(at, gang.stands_until)), now + 1ms));
}

// Rounds up, so that the timers of a long backlog share rounds.
Time SchedulingQueue::align(Time at) const {
  const auto backlog = waiting_.size() / kGangsPerMillisecondOfAlignment;
  const Duration unit(backlog < 16 ? 1 : std::bit_floor(backlog));
  return at == kNever ? at : at + (unit - at.time_since_epoch() % unit) % unit;
}

const FailedSearch* SchedulingQueue::find_failure(Search search, Gang& gang,
                                                  const GangStatus& status, Time now) {
  std::vector<FailedSearch>& failures = classes_.find_or_add(gang, status).failures;
  if (failures.empty()) return nullptr;
  const GangSize size = GangSize::of(status, status.longest_stay(state_));
  const auto answers = [&](const FailedSearch& failure) {
    return failure.search == search && failure.answers_for(gang.sort_key.arrival, size) &&
           (!failure.preemption_blocker || failure.ns == gang.members.front()->spec.ref.ns);
  };
  for (auto each = failures.begin(); each != failures.end();) {
    if (!answers(*each)) {
      ++each;
    } else if (!stands(*each, now >= gang.stands_until, now)) {
      each = failures.erase(each);
    } else {
      gang.retry_at = std::min(gang.retry_at, repeat_time_of(*each));
      return &*each;
    }
  }
  return nullptr;
}

Time SchedulingQueue::repeat_time_of(const FailedSearch& failure) const {
  const bool may_differ_now = failure.cache_time > 0s && failure.as_of != count_changes();
  const Time at = may_differ_now ? failure.at : failure.retry_at;
  return at == kNever ? kNever : std::max(at, failure.stands_until() + 1ms);
}

FailedSearch SchedulingQueue::describe_failure(Search search, const Gang& gang,
                                               const GangSize& size, Time now) const {
  FailedSearch failure{.search = search,
                       .arrival = gang.sort_key.arrival,
                       .size = size.most,
                       .at = now,
                       .as_of = count_changes(),
                       .round = rounds_};
  // A gang that would end before some of these heads start has more capacity to choose from.
  for (const Reservation* head : reservations_.list_heads(gang.respected)) {
    const bool is_far_off = head->status == Reservation::Status::far_off;
    const Time due = head->due_at();
    if (due != kNever) failure.longer_than = std::max(failure.longer_than, due - now);
    failure.only_for_stated_stays = failure.only_for_stated_stays || is_far_off;
  }
  // So does one that would end before some of these windows begin.
  const WindowReservations& windows = reservations_.windows();
  for (const WindowReservation* each : windows.list(gang.windows)) {
    failure.longer_than = std::max(failure.longer_than, each->from - now);
    failure.only_for_stated_stays |= windows.is_far_off(each->window, now);
    // Other scavengers may be free of the PodDisruptionBudget that makes the window bind this one.
    if (gang.is_scavenger && (each->window.is_booking() || now < each->from)) {
      failure.size = {kMaxAmount, kMaxAmount};
    }
  }
  return failure;
}

void SchedulingQueue::add_failure(const Gang& gang, const GangStatus& status,
                                  FailedSearch failure) {
  constexpr std::size_t kMaxFailuresOfAClass = 32;
  std::vector<FailedSearch>& failures = classes_.find_or_add(gang, status).failures;
  std::erase_if(failures, [&](const FailedSearch& old) {
    const bool is_implied = old.search == failure.search && old.ns == failure.ns &&
                            !failure.only_for_equal_size && failure.size.fits_in(old.size) &&
                            failure.longer_than <= old.longer_than &&
                            !failure.only_for_stated_stays;
    return is_implied || (old.cache_time == 0s && old.round != rounds_);
  });
  if (failures.size() == kMaxFailuresOfAClass) failures.erase(failures.begin());
  failures.push_back(std::move(failure));
}

bool SchedulingQueue::has_failure(Search search, const Gang& gang, const GangStatus& status) {
  return std::ranges::count(classes_.find_or_add(gang, status).failures, search,
                            &FailedSearch::search) > 0;
}

void SchedulingQueue::expire_failures(EquivalenceClass& equivalents, Time now) {
  std::erase_if(equivalents.failures, [&](FailedSearch& failure) {
    return !stands(failure, /*is_timer_due=*/false, now);
  });
}

bool SchedulingQueue::stands(FailedSearch& failure, bool is_timer_due, Time now) {
  const bool is_current = failure.cache_time > 0s && failure.as_of == count_changes() &&
                          now < failure.retry_at &&
                          !state_.pdbs().counts_unseen_evictions(failure.at);
  if (is_current || pacer_.stands(failure, now, rounds_)) return true;
  // A costly search is left to a gang's timer, so that it does not delay the use of freed capacity.
  return offers_freed_capacity_ && !is_timer_due && failure.cache_time > kLongCacheTime;
}

}  // namespace weft
