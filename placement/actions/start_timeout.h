// Evicts a gang that is bound and is not running within `startTimeout`, so that its controller
// creates it anew. The gang then backs off, and tries other nodes first.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "placement/actions/action.h"
#include "placement/binding/evictor.h"

namespace weft {

class StartTimeout final : public GangAction {
 public:
  StartTimeout(State& state, Reservations& reservations, PodReconciler& reconciler,
               Evictor& evictor)
      : state_(state), reservations_(reservations), reconciler_(reconciler), evictor_(evictor) {}

  ActionResult run(Attempt& attempt, Cycle& cycle) override;

  // Call this when a pending pod joins a gang. It pauses the pod if that gang is backing off.
  void apply_backoff(Pod& pod, Time now) const;

 private:
  // It outlives the Gang, which is forgotten while it has no member.
  struct FailedStart {
    Backoff backoff;
    std::vector<NodeId> nodes;
    std::set<std::string> controllers;  // A job that is submitted anew under its name has others.
  };

  const FailedStart& record_failure(const Gang& gang, std::span<Pod* const> running,
                                    std::span<Pod* const> late, Time now);

  State& state_;
  Reservations& reservations_;
  PodReconciler& reconciler_;
  Evictor& evictor_;

  std::map<std::string, FailedStart> failed_starts_;  // By the gang's key.
};

}  // namespace weft
