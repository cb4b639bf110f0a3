// Applies the queues' setting `idle` to the jobs whose GPUs are all idle. It warns them, then makes
// them the first victims of any waiting gang, and under `evict` also evicts them for no one.
#pragma once

#include <map>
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

  // A pod that replaces an idle one would take its GPUs straight back from the work that now uses
  // them, so it may not preempt. Call the first for every eviction, and the second before a pending
  // pod takes a spec.
  void note_eviction(const Pod& victim, Time now);
  void restrain_if_replacement(Pod& pod, PodSpec& spec, Time now);

 private:
  using Job = std::span<Pod* const>;
  struct Replacements {
    int expected = 0;
    Time until;
  };

  Time review(Job job, Time now);
  void warn(Job job, const QueueSpec& queue, std::optional<Time> evictable_at, Time now);
  bool confirm(Job job, Time not_before, Time now);
  void make_first_victim(Job job, Time due);
  void spare(Pod& pod, Time now);
  Time evict(Job job, Time due, Time now);

  State& state_;
  Reservations& reservations_;
  Utilization& utilization_;
  SchedulingQueue& queue_;
  Evictor& evictor_;
  Outbox& outbox_;

  std::set<std::string> first_victims_;               // By UID.
  std::map<std::string, Replacements> replacements_;  // By the owner's UID.
  Time may_request_at_;
};

}  // namespace weft
