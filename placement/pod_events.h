// Handles what the API server says about pods: the watch's events, and the replies to weft's
// writes. It brings the state up to date and tells each part of the scheduler that is concerned.
#pragma once

#include <string>

#include "placement/actions/idle_jobs.h"
#include "placement/actions/incomplete_gangs.h"
#include "placement/actions/preempt.h"
#include "placement/actions/runtime_limit.h"
#include "placement/actions/start_timeout.h"
#include "placement/binding/binder.h"
#include "placement/explain/pod_reports.h"
#include "placement/state/claim_resolver.h"
#include "placement/state/idle_replacements.h"
#include "placement/state/recorded_terms.h"

namespace weft {

class PodEvents {
 public:
  struct Parts {
    State& state;
    Claims& claims;
    ClaimResolver& claim_resolver;
    RecordedTerms& terms;
    Planner& planner;
    SchedulingQueue& queue;
    TimerQueue& timers;
    Outbox& outbox;
    PodReconciler& reconciler;
    Binder& binder;
    Evictor& evictor;
    IncompleteGangs& incomplete;
    Preempt& preempt;
    const StartTimeout& start_timeout;
    RuntimeLimit& runtime_limit;
    Utilization& utilization;
    IdleJobs& idle_jobs;
    IdleReplacements& idle_replacements;
    PodReports& reports;
  };

  explicit PodEvents(Parts parts) : parts_(parts) {}

  void upsert(PodSpec spec, Time now);
  void remove(const std::string& uid, Time now);
  void finish_write(WriteResult result, Time now);
  // Does whatever is due for the pod. Call this when its timer fires.
  void reconcile(Pod& pod, Time now);

 private:
  void update_pending(Pod& pod, PodSpec spec, Time now);
  void update_bound(Pod& pod, PodSpec spec, Time now);
  // `finished` is the spec that shows the pod finished. It is null if the pod was deleted.
  void erase(const std::string& uid, const PodSpec* finished, Time now);
  void end(Pod& pod, bool has_succeeded, Time now);
  void join_gang(Pod& pod, Time now);
  void mark_bound(Pod& pod);
  void offer_if_movable(const Pod& pod);
  void confirm_eviction(Pod& victim, Time now);

  Parts parts_;
};

}  // namespace weft
