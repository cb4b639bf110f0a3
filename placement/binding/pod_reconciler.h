// Moves pods between their phases, ends holds that have expired, and sends each pod's next write.
//
// Whoever changes a pod calls `reconcile` afterwards, which also sets the pod's timer.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "placement/binding/hold_order.h"
#include "placement/binding/visible_capacity.h"
#include "placement/queue/scheduling_queue.h"
#include "placement/state/outbox.h"

namespace weft {

// An extender is never told that kube-scheduler gave up on a pod, so a hold must expire. This is
// also how long a member waits at the gate, and how long a partial bind has to be completed.
inline constexpr Duration kHold = 30s;
// The hold of a pod that kube-scheduler's own filters reject: just over its longest back-off.
inline constexpr Duration kShortHold = 12s;

class PodReconciler {
 public:
  PodReconciler(State& state, Reservations& reservations, SchedulingQueue& queue,
                TimerQueue& timers, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        queue_(queue),
        timers_(timers),
        outbox_(outbox) {}

  // Until this is called, `reconcile` does nothing.
  void start() { is_started_ = true; }
  bool is_started() const { return is_started_; }

  // Does what is due for the pod, sends its next write, and sets its timer.
  void reconcile(Pod& pod, Time now);

  // Holds capacity that a committed Statement has taken for the pod.
  void hold(Pod& pod, Allocation allocation, Time now);
  // The pods that hold capacity, by arrival.
  const std::map<std::uint64_t, Pod*>& holders() const { return holders_; }
  void set_phase(Pod& pod, Phase phase);
  // The held pod has passed `filter`.
  void pass(Pod& pod, Time now);
  // Whether kube-scheduler may reject the held pod because a volume that it shares with another
  // member is being provisioned for that member.
  static bool awaits_a_volume(const Pod& pod, Time now);
  // The pod's volumes are provisioned, so its call to `bind` is due.
  static void note_volumes_bound(Pod& pod, Time now);
  // Ends the pod's call to `bind`. It keeps its hold, and a start that is under way goes on.
  void leave_gate(Pod& pod, std::string error, Time now);
  // Whether the held pod must let an earlier hold pass `filter` first.
  bool awaits_its_turn(const Pod& pod) const { return order_.is_waiting(pod); }
  // Call this when a pending pod's status shows a new verdict of kube-scheduler's.
  void note_verdict(Pod& pod, Parked parked, Time now);

  // Once they are tracked, the pods whose answer to `filter` may have changed are collected by UID.
  void track_verdicts() { tracks_verdicts_ = true; }
  void note_new_verdict(const Pod& pod);
  std::unordered_set<std::string> take_new_verdicts() { return std::exchange(new_verdicts_, {}); }
  // The same for the pods that take DRA devices, for ClaimReconciler.
  std::set<std::string> take_pods_with_devices() { return std::exchange(pods_with_devices_, {}); }

  // Takes the pod's capacity away and returns the pod to the queue. A waiting call to `bind` gets
  // `error` as its answer.
  void requeue(Pod& pod, const std::string& error, Time now);
  // The same, and leaves the pod out of planning for a time that starts at `first_wait`.
  void pause(Pod& pod, Pod::Pause pause, Duration first_wait, Time now);
  // Answers the pod's waiting call to `bind`, if it has one. An empty error means success.
  void answer(Pod& pod, std::string error);

  // Ends the holds that no longer fit those nodes, and the Bindings that are yet to be sent there.
  void recheck_holds(const std::set<NodeId>& nodes, Time now);
  // Assigns the gang's queue again, and ends the holds that were admitted to another.
  void recheck_queue(Gang& gang, Time now);

  // For the nominated pods for which the previous run may have sent a Binding.
  void inherit_bindings(const GangsInOrder& gangs, Time now);
  bool is_inherited(const Pod& pod) const { return inherited_.contains(pod.uid()); }
  // Planning waits until then to learn whether those Bindings were written.
  Time inherited_until() const { return inherited_.empty() ? Time() : inherited_until_; }

 private:
  struct Pass {
    Time held_since;
    Time at;
  };

  Time hold_ends(const Pod& pod, Time now) const;
  void review_termination(Pod& pod, Time now);
  void expire_hold(Pod& pod, Time now);
  void expire_backoffs(Pod& pod, Time now);
  void expire_unnominated_hold(Pod& pod, Time now);
  void set_aside(Pod& pod, Time now);
  void note_release(const Pod& pod, Time now);

  State& state_;
  Reservations& reservations_;
  SchedulingQueue& queue_;
  TimerQueue& timers_;
  Outbox& outbox_;

  bool is_started_ = false;
  std::map<std::uint64_t, Pod*> holders_;
  HoldOrder order_{state_.cluster()};
  VisibleCapacity visible_{state_, holders_};
  Pass last_slow_pass_;
  bool tracks_verdicts_ = false;
  std::unordered_set<std::string> new_verdicts_;
  std::set<std::string> pods_with_devices_;
  std::uint64_t holds_ = 0;
  std::set<std::string> inherited_;
  Time inherited_until_;
};

}  // namespace weft
