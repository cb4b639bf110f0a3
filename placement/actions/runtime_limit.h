// Evicts a bound pod when its runtime limit is up, after a warning that lets it save its work.
//
// It runs from each pod's own timer, so it costs nothing for the pods that are not due.
#pragma once

#include "placement/binding/evictor.h"

namespace weft {

// How long before the end of such a time the pod is warned.
Duration notice_for(Duration allowed);

class RuntimeLimit {
 public:
  RuntimeLimit(const State& state, Evictor& evictor, Outbox& outbox)
      : state_(state), evictor_(evictor), outbox_(outbox) {}

  // Does what is due, and sets `pod.runtime_check_at`. The pod may be in any phase.
  void check(Pod& pod, Time now);

 private:
  Time enforce(Pod& pod, Duration limit, Time now);

  const State& state_;
  Evictor& evictor_;
  Outbox& outbox_;
};

}  // namespace weft
