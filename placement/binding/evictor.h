// The one path by which weft evicts pods, whatever the cause. It marks the victims, counts them
// against their PodDisruptionBudgets, sends the evictions and reports each one in an Event.
#pragma once

#include <map>
#include <span>
#include <string>

#include "placement/binding/pod_reconciler.h"

namespace weft {

class Evictor {
 public:
  // How hard an eviction is tried. With `none` the pod is only marked, and `send` follows later.
  using Persistence = PodWriter::Persistence;

  Evictor(State& state, Reservations& reservations, SchedulingQueue& queue,
          PodReconciler& reconciler, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        queue_(queue),
        reconciler_(reconciler),
        outbox_(outbox) {}

  // Marks the pod as a victim, and evicts it unless it is already terminating.
  void evict(Pod& pod, EvictionCause cause, Persistence persistence, Time now);
  // Sends the eviction of a pod that is marked, or changes how hard it is tried.
  void send(Pod& victim, Persistence persistence, Time now);
  void cancel(Pod& victim, Time now);

  // The API server's reply, or the watch if that is quicker, shows that the pod was evicted.
  // Returns false if that was already known.
  bool confirm(Pod& victim, Time now);
  // Returns true if the eviction is given up, and false if it will be tried again.
  bool note_refusal(Pod& victim, const std::string& error, Time now);
  // The pod is gone or has finished.
  void forget(Pod& pod, Time now);

  // A gang that a preemption has taken below its minimum is evicted to the end, even if that
  // preemption is over. The record in the preemptor's status says so to the next run, so it stays
  // until then.

  // Cancels the evictions that are not sent yet, except those of such a gang. `lead` is the pod
  // that stores the record. Gangs are evicted one after another, so only the first can be in that
  // state.
  void cancel_rest(std::span<Pod* const> victims, const std::string& lead, bool has_evicted,
                   Time now);
  // The same, without the exception.
  void cancel_all(std::span<Pod* const> victims, Time now);
  // After a restart, for a preemptor that is bound and still has its record.
  void resume_partial_eviction(Pod& lead, Time now);
  void review_partial_eviction(const Gang& gang, Time now);
  void remove_record_if_unused(const std::string& lead, Time now);

 private:
  void cancel_except(std::span<Pod* const> victims, const Gang* evicted_whole, Time now);
  void notify_owner(const Pod& victim, Time now);

  State& state_;
  Reservations& reservations_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Outbox& outbox_;

  std::map<const Gang*, std::string> partly_evicted_;  // Each with the UID of the lead.
  std::map<std::pair<std::string, std::string>, Time> told_owners_;  // By UID and text.
};

// Whether the pod exists and is bound, and is neither terminating nor evicted.
bool is_still_to_evict(const Pod* victim);

}  // namespace weft
