// Decides which gangs get a scheduling attempt, and in which order.
//
// A gang gets an attempt when it has changed, when capacity is freed and it is the first of its
// equivalence class, or when its review timer fires and the cluster may have changed since.
#pragma once

#include <functional>
#include <vector>

#include "placement/queue/equivalence_classes.h"
#include "placement/queue/failed_search_cache.h"
#include "placement/queue/fair_order.h"
#include "placement/state/timer_queue.h"

namespace weft {

class SchedulingQueue {
 public:
  // One pass over the gangs that are due an attempt.
  class Round {
   public:
    Round(SchedulingQueue& queue, Time now);

    // Returns null at the end. A round ends early when an attempt frees capacity, so that the next
    // round offers that capacity to the front of the queue.
    Gang* next();
    // How many members the gang that `next` returned may place in this attempt: those that its
    // minimum needs, and others for as long as it is its queue's turn.
    std::size_t count_turn(const Gang& gang, const GangStatus& status) const;
    // Call this after that attempt. A gang that has used up its turn gets another in this round.
    void finish_attempt(Gang& gang, bool has_used_its_turn);
    // Skips the remaining gangs that have not changed and for which `is_futile` holds.
    void skip_if(const std::function<bool(const Gang&)>& is_futile);
    // Returns the gangs that must be passed to `refile` or `remove`.
    [[nodiscard]] std::vector<Gang*> end();

   private:
    // The state of things before the current attempt.
    struct Before {
      std::int64_t pods = 0;
      bool had_changed = false;
      std::optional<Refusal> preemption_blocker;
    };

    SchedulingQueue& queue_;
    const Time now_;
    GangsInOrder changed_;  // The changed gangs that have not had their attempt yet.
    GangsInOrder gangs_;
    FairOrder order_;
    Before before_;
    std::vector<Gang*> to_refile_;
  };

  SchedulingQueue(const State& state, const Reservations& reservations, TimerQueue& timers)
      : state_(state), reservations_(reservations), timers_(timers) {}

  // The gangs that had waiting members at the end of their last attempt.
  const GangsInOrder& waiting() const { return waiting_; }
  // One of each class of equivalent gangs that wait, and those that have yet to be classified.
  std::map<Gang::SortKey, const Gang*> distinct_waiting() const;
  const GangsInOrder& changed() const { return changed_; }
  bool has_work() const { return !changed_.empty() || has_gained_capacity(); }
  std::uint64_t rounds() const { return rounds_; }

  // Gives the gang an attempt in the next round. It may be null.
  void mark_changed(Gang* gang);
  void retry_blocked_by_pdbs();
  // Capacity was taken, freed or reserved, so cached failures and reported reasons may be wrong.
  void note_cluster_change(Time now) { cluster_changed_at_ = now; }
  // Works out the sort keys of the gangs that exist when the scheduler starts.
  void sort_initial_gangs();

  // Files the gang where it now belongs, and schedules its next review for `review_at` or later.
  // `runs_for` is how long its waiting members would run.
  void refile(Gang& gang, const GangStatus& status, Duration runs_for, Time review_at, Time now);
  void remove(Gang& gang);
  // Call this when the gang's timer fires.
  void review(Gang& gang, Time now);

  // The gang's total demand, if nothing else bears on whether it starts. Otherwise it is null.
  const Amounts* demand_if_plain(const Gang& gang) const { return classes_.demand_if_plain(gang); }

  FailedSearchCache& failed_searches() { return failed_searches_; }
  // Looks in that cache. If the cluster has changed since the failure, this also schedules the gang
  // for when it may search again.
  const FailedSearchCache::Failure* find_failure(const FailedSearchCache::Key& key, Gang& gang,
                                                 Time now);

 private:
  bool has_gained_capacity() const { return state_.cluster().last_gain() > planned_at_; }
  Time cluster_changed_at() const {
    return std::max(cluster_changed_at_, reservations_.head_changed_at());
  }
  GangsInOrder begin_round(GangsInOrder changed, Time now);
  bool is_recovering(const Gang& gang, const GangStatus& status) const;
  void schedule_review(Gang& gang, Time at, Time now);

  const State& state_;
  const Reservations& reservations_;
  TimerQueue& timers_;

  GangsInOrder waiting_;
  GangsInOrder changed_;
  EquivalenceClasses classes_;
  FailedSearchCache failed_searches_;
  Stamp planned_at_ = 0;
  Time cluster_changed_at_;
  std::uint64_t rounds_ = 0;
};

}  // namespace weft
