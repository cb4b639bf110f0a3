// Applies the queues' setting `idle` to the jobs whose GPUs are all idle. It warns them, then makes
// them the first victims of any waiting gang, and under `evict` also evicts them for no one.
#pragma once

#include <set>
#include <span>
#include <string>

#include "placement/actions/action.h"
#include "placement/binding/evictor.h"
#include "placement/state/utilization.h"

namespace weft {

class IdleJobs final : public PeriodicAction {
 public:
  IdleJobs(State& state, Reservations& reservations, Utilization& utilization,
           SchedulingQueue& queue, Evictor& evictor, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        utilization_(utilization),
        queue_(queue),
        evictor_(evictor),
        outbox_(outbox) {}

  Time tick(Time now) override;

  // Call this for each pod that has been evicted as idle.
  void note_eviction(const Pod& victim, Time now);

 private:
  using Job = std::span<Pod* const>;

  Time review(Job job, Time now);
  void warn(Job job, const QueueSpec& queue, std::optional<Time> evictable_at, Time now);
  bool confirm(Job job, Time not_before, Time now);
  void make_first_victim(Job job, Time due);
  void spare(Pod& pod, Time now);
  void withdraw_eviction(Pod& victim, Time now);
  Time find_end_of_protection(Job job) const;
  Time evict(Job job, Time due, Time now);
  Time follow_eviction(Job job, Time now);

  State& state_;
  Reservations& reservations_;
  Utilization& utilization_;
  SchedulingQueue& queue_;
  Evictor& evictor_;
  Outbox& outbox_;

  std::set<std::string> first_victims_;  // By UID.
  Time may_request_at_;
};

}  // namespace weft
