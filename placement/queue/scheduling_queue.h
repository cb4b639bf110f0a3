// Decides which gangs get a scheduling attempt, and remembers the searches that failed.
//
// A gang is due an attempt when it has changed, or when its review timer fires and the cluster may
// have changed since. When capacity is freed, every equivalence class is due a look: see round.h.
#pragma once

#include <map>
#include <vector>

#include "placement/queue/equivalence_classes.h"
#include "placement/state/timer_queue.h"

namespace weft {

class SchedulingQueue {
 public:
  // What a round begins with.
  struct Due {
    GangsInOrder changed;
    std::vector<Gang*> heads;
    std::span<EquivalenceClass* const> classes;
  };

  SchedulingQueue(const State& state, const Reservations& reservations, TimerQueue& timers)
      : state_(state), reservations_(reservations), timers_(timers) {}

  // The gangs that had waiting members at the end of their last attempt.
  const GangsInOrder& waiting() const { return waiting_; }
  // The first gang of each class, and the waiting gangs that have yet to be classified.
  std::vector<Gang*> list_distinct_waiting() const;
  const GangsInOrder& changed() const { return changed_; }
  bool is_changed(const Gang& gang) const {
    return changed_.contains(gang.sort_key) || resting_.contains(gang.sort_key);
  }
  bool has_work() const { return !changed_.empty() || !deferred_.empty() || has_gained_capacity(); }
  bool has_gained_capacity() const { return state_.cluster().last_gain() > planned_at_; }
  // Whether the current round began with capacity that had been freed.
  bool offers_freed_capacity() const { return offers_freed_capacity_; }
  // Whether every class then gets its chance to displace a queue head. With many classes, that is
  // worth its cost only now and then.
  bool reorders_heads() const { return reorders_heads_; }
  std::uint64_t rounds() const { return rounds_; }

  // Gives the gang an attempt in the next round. It may be null.
  void mark_changed(Gang* gang);
  // The same, though nothing about the gang itself is new.
  void mark_due(Gang& gang);
  // The same for news that can wait a moment, such as one more member that has been created or
  // bound. An attempt looks at every member, so a large gang rests between two such attempts.
  void mark_changed_soon(Gang* gang, Time now);
  static bool is_resting(const Gang& gang, Time now) { return now < gang.rests_until; }
  void end_rests();
  void retry_blocked_by_pdbs();
  // Gives the gang an attempt at that time, unless it gets one before.
  void retry(Gang& gang, Time at, Time now);
  // Capacity was taken, freed or reserved, so cached failures and reported reasons may be wrong.
  void note_cluster_change(Time now);
  // Works out the sort keys of the gangs that exist when the scheduler starts.
  void sort_initial_gangs();
  // Marks the gang as changed, after the settings have, and moves it if it is now expedited or not.
  void reconfigure(Gang& gang);

  // Moves a changed gang to its place in a shortest-first queue. Call this before a round.
  void update_order(Gang& gang, Time now);

  Due begin_round(Time now);
  void end_round() { classes_.drop_empty(); }
  // Call this before the gang's attempt. Returns whether that attempt had been deferred.
  bool begin_attempt(Gang& gang, Time now);
  // Call this after it. Returns whether the attempt has marked the gang as changed.
  bool end_attempt(Gang& gang) { return changed_.erase(gang.sort_key) > 0; }
  // The gang gets its attempt in a later round, after those that were deferred before it.
  void defer(Gang& gang);

  // Files the gang where it now belongs.
  void file(Gang& gang, const GangStatus& status);
  // The same, and schedules its next review for `review_at` or later.
  void refile(Gang& gang, const GangStatus& status, Time review_at, Time now);
  void remove(Gang& gang);
  // Call this when the gang's timer fires.
  void review(Gang& gang, Time now);

  // Returns a failure that stands and that answers for the gang. If the result may differ once that
  // failure has expired, this also sets the gang's `retry_at`.
  const FailedSearch* find_failure(Search search, Gang& gang, const GangStatus& status, Time now);
  // Describes a failure of the gang's search, which the caller completes and passes to
  // `add_failure`.
  FailedSearch describe_failure(Search search, const Gang& gang, const GangSize& size,
                                Time now) const;
  void add_failure(const Gang& gang, const GangStatus& status, FailedSearch failure);
  // Whether the class of the gang has failed in such a search for another gang.
  bool has_failure(Search search, const Gang& gang, const GangStatus& status);
  // Drops the failures of the class that no longer stand, unless nothing has changed since.
  void expire_failures(EquivalenceClass& equivalents, Time now);
  // When the result of the search may differ.
  Time repeat_time_of(const FailedSearch& failure) const;
  std::uint64_t count_changes() const {
    return changes_ + reservations_.count_head_changes() + state_.accounting().count_revisions();
  }
  void forget_failures() { classes_.forget_failures(); }
  Time cluster_changed_at() const {
    return std::max(cluster_changed_at_, reservations_.head_changed_at());
  }

 private:
  bool stands(FailedSearch& failure, bool is_timer_due, Time now);
  std::uint32_t find_expedited(const Gang& gang) const;
  std::int64_t predict_gpu_seconds(const Gang& gang, Time now) const;
  void set_sort_key(Gang& gang, const Gang::SortKey& key);
  bool is_recovering(const Gang& gang, const GangStatus& status) const;
  void unfile(Gang& gang);
  bool cancel_deferral(Gang& gang);
  void schedule_review(Gang& gang, Time at, Time now);
  Time align(Time at) const;

  const State& state_;
  const Reservations& reservations_;
  TimerQueue& timers_;

  GangsInOrder waiting_;
  GangsInOrder changed_;
  GangsInOrder unclassified_;  // The changed gangs that are in no class, also during a round.
  GangsInOrder resting_;       // These have changed too.
  GangsInOrder blocked_by_pdbs_;
  std::map<std::uint64_t, Gang*> deferred_;  // By Gang::deferral.
  std::uint64_t deferrals_ = 0;
  EquivalenceClasses classes_;
  RepeatPacer pacer_;
  bool offers_freed_capacity_ = false;  // In the current round.
  bool reorders_heads_ = false;
  Time reorders_heads_at_;
  Stamp planned_at_ = 0;
  Time cluster_changed_at_;
  std::uint64_t changes_ = 0;
  std::uint64_t rounds_ = 0;
};

}  // namespace weft
