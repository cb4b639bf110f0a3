// Where each gang stands between its turns, and when it is next looked at.
#include <algorithm>

#include "placement/scheduler.h"

namespace weft {
namespace {

// Working out a reason again takes a pass over the nodes, so the more gangs wait, the more seldom
// it is done for each.
constexpr Duration kRestForEachThatWaits = 20ms;
constexpr Duration kRestWithoutNews = 30s;

bool mends_a_start(const Gang& gang, const GangStatus& status) {
  return status.is_running() || gang.preemption ||
         std::ranges::any_of(gang.vacancies,
                             [](const Vacancy& each) { return each.rank.has_value(); });
}

}  // namespace

// Files the gang where it now stands, or forgets it if nothing is left of it.
void Scheduler::close_turn(Gang& gang, Time now) {
  const GangStatus status(gang);
  const Time retell_at = tell_members(gang, status, now);
  reviews_.erase({gang.review_at, gang.sort_key.arrival});
  waiting_.erase(gang.sort_key);
  cohorts_.remove(gang);
  keeping_room_.erase(gang.sort_key);
  broken_.erase(gang.sort_key);
  if (gang.members.empty() && gang.vacancies.empty()) {
    changed_.erase(gang.sort_key);
    review_remnant(gang, now);
    gangs_.erase(std::string(gang.key));
    return;
  }
  const Gang::SortKey before = gang.sort_key;
  gang.sort_key.is_new = !mends_a_start(gang, status);
  if (const auto member = std::ranges::find_if(gang.members, &Pod::waits);
      member != gang.members.end()) {
    gang.sort_key.minus_priority = -std::int64_t{(*member)->spec.priority};
    if (gang.sort_key.is_new) gang.sort_key.created = gang.oldest();
    waiting_[gang.sort_key] = &gang;
    const Time end = end_if_started(gang, status, now);
    cohorts_.add(gang, status, end == kNever ? Duration::max() : end - now, now);
  }
  if (!gang.vacancies.empty()) keeping_room_[gang.sort_key] = &gang;
  if (!gang.partial_binds.empty()) broken_[gang.sort_key] = &gang;
  if (changed_.erase(before) > 0) mark_changed(&gang);

  Time& due = gang.stands_until;
  for (const Vacancy& vacancy : gang.vacancies) due = std::min(due, vacancy.until);
  due = std::min(due, gang.retry_at);
  if (gang.undo_at > now) due = std::min(due, gang.undo_at);
  schedule_review(gang, retell_at, now);
}

// If something has happened since the failure, the gang is looked at again when it may search.
const FailedSearchCache::Failure* Scheduler::find_failure(FailedSearchCache::Search search,
                                                          Gang& gang, Time now) {
  const FailedSearchCache::Failure* failure = futility_.find(search, gang, now);
  if (failure != nullptr && failure->at < news_at_) {
    gang.retry_at = std::min(gang.retry_at, failure->stands_until() + 1ms);
  }
  return failure;
}

// Behind the first in line, work that neither fits nor may evict has no use for its turn.
bool Scheduler::can_only_wait(const Gang& gang, Time now) {
  const Amounts* demand = cohorts_.demand_if_plain(gang);
  return demand != nullptr && !gang.preemption_blocker &&
         !planner_.fits_somewhere(gang.members.front()->spec.request) &&
         list_payers(gang, *demand, now).empty();
}

void Scheduler::schedule_review(Gang& gang, Time at, Time now) {
  reviews_.erase({gang.review_at, gang.sort_key.arrival});
  at = std::max(at, now + kRestForEachThatWaits * std::ssize(waiting_));
  gang.review_at = std::max(std::min(at, gang.stands_until), now + 1ms);
  if (gang.review_at != kNever) reviews_[{gang.review_at, gang.sort_key.arrival}] = &gang;
}

// A gang is passed over if its last turn came after the last news, and after any search that
// failed before that news had ceased to count.
void Scheduler::open_reviews(Time now) {
  while (!reviews_.empty() && reviews_.begin()->first.first <= now) {
    Gang& gang = *reviews_.extract(reviews_.begin()).mapped();
    const bool goes_by_the_clock =
        (reservation_ && reservation_->gang == &gang) ||
        (gang.preemption_blocker && gang.preemption_blocker->reason == Reason::disruption_budget);
    if (goes_by_the_clock || now >= gang.stands_until ||
        gang.reported_at <= news_at_ + rest_after(accounting_.count_pods())) {
      mark_changed(&gang);
    } else {
      schedule_review(gang, now + kRestWithoutNews, now);
    }
  }
}

}  // namespace weft
