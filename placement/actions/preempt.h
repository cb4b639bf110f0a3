// Evicts pods for a gang that does not fit, by priority, to reclaim a guarantee or to move them,
// and follows that preemption until the gang is bound or the preemption is abandoned.
//
// The victims and the reserved capacity are first stored in the status of the gang's lead member,
// so that a restart can resume. Then the victims are evicted one at a time, so that a refusal
// wastes as few of them as possible.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "placement/actions/action.h"
#include "placement/actions/preemption_search.h"
#include "placement/binding/evictor.h"
#include "placement/state/moves.h"
#include "placement/state/utilization.h"

namespace weft {

class Preempt final : public GangAction {
 public:
  Preempt(State& state, Reservations& reservations, Admission& admission, SchedulingQueue& queue,
          PodReconciler& reconciler, Evictor& evictor, VictimIndex& victims, Moves& moves,
          Utilization& utilization)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        reconciler_(reconciler),
        evictor_(evictor),
        moves_(moves),
        utilization_(utilization),
        selector_(state, reservations, admission, victims),
        search_(state, reservations, admission, queue, selector_) {}

  ActionResult run(Attempt& attempt, Cycle& cycle) override;

  // The victim search that the gang has grounds for, to meet `demand`.
  std::optional<Search> find_grounds(const Gang& gang, const Amounts& demand, Time now);
  // Only one preemption evicts at a time. Another's evictions may yet be cancelled, so no gang can
  // count on the capacity that they would free. This says until when the others wait at most.
  std::optional<Time> evicting_until(Time now) const;
  // How many victims were chosen for the gang's preemption, which must be under way.
  std::size_t count_victims(const Gang& gang) const { return progress_.at(&gang).victims_in_all; }
  bool is_moving_pods(const Gang& gang) const { return progress_.at(&gang).is_move; }

  // These take the key of the preemptor, whose preemption may be over.
  void note_eviction(const std::string& for_gang, Time now);
  void note_refusal(const std::string& for_gang, const Pod& victim, const std::string& error,
                    Time now);
  void note_bound_member(const Gang& gang);

  // After a restart, takes up the preemptions that the gangs' members have stored.
  void resume(const GangsInOrder& gangs, Time now);
  // Ends the preemptions whose victims were chosen under the previous settings.
  void reconfigure(Time now);

 private:
  // The checks that the watch is up to date, made before a preemption is declared failed.
  struct WatchProbes {
    Time sent_at;
    bool is_seen = false;
    bool was_previous_seen = false;
  };

  // The state of a preemption, apart from its reservation.
  struct Progress {
    std::deque<std::string> victims;  // The UIDs of those still to be evicted.
    std::size_t victims_in_all = 0;
    Time stalls_at;  // Other preemptions wait for this one's next eviction only until then.
    std::uint64_t generation = 0;   // The gang's, when the preemption began.
    bool is_approximate = false;    // After a restart, only the GPUs' number on each node is known.
    bool may_have_evicted = false;  // An eviction was sent, or the last leader may have sent one.
    bool is_move = false;
    bool has_evicted = false;
    bool has_bound = false;
    bool is_cleared_to_evict = false;  // At its last review, the gang fitted its reservation.
    WatchProbes probes;
  };

  // Whether a preemption failed because the gang did not use capacity that it could have used.
  enum class Fault : std::uint8_t { its_own, not_its_own };

  std::optional<VictimSelection> select(Attempt& attempt, Time now);
  void start(Gang& gang, Pod& lead, VictimSelection selection, Time now);
  bool must_wait(Gang& gang, const Pod& lead, Time now) const;
  void begin(Gang& gang, const Pod& lead, std::vector<Allocation> allocations, Time now);
  void mark_victim(Pod& victim, Gang& gang, Time now);
  void resume_from(Pod& lead, Time now);
  void release_ended_gangs(const Gang& preemptor);

  void review(Gang& gang, Time now);
  bool must_spare_next_victim(const Progress& progress, Time now);
  bool have_new_places(const Progress& progress) const;
  void await_eviction_retries(const Gang& gang, Time now);
  bool review_use(Gang& gang, Time now);
  bool confirm_fit(Gang& gang, GangAsk ask, Time now);
  void evict_next(Gang& gang, Time now);
  bool is_failure_certain(Gang& gang, Pod& lead, Time now);

  std::vector<Pod*> take_victims(Gang& gang);
  void cancel_victims(Gang& gang, Time now);
  bool has_lost_a_node(const Gang& gang) const;
  void abandon(Gang& gang, Fault fault, Time now);
  void end(Gang& gang, Time now);

  const Reservation& reservation_of(const Gang& gang) const {
    return *reservations_.find(gang, Reservation::Kind::preemption);
  }
  Gang* find_preemptor(const std::string& key);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Evictor& evictor_;
  Moves& moves_;
  Utilization& utilization_;
  VictimSelector selector_;
  PreemptionSearch search_;

  std::map<const Gang*, Progress> progress_;  // One for each reservation of a preemption.
  std::set<const Gang*> evicting_;            // The preemptors that have victims still to evict.
};

}  // namespace weft
