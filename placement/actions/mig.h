// Asks the MIG manager to reconfigure idle nodes for the pods that wait, and to restore a node
// on which that has failed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/actions/action.h"
#include "placement/actions/mig_plan.h"
#include "placement/queue/scheduling_queue.h"
#include "placement/search/admission.h"
#include "placement/state/outbox.h"

namespace weft {

class Mig final : public PeriodicAction {
 public:
  Mig(State& state, Reservations& reservations, Admission& admission, const SchedulingQueue& queue,
      Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        outbox_(outbox) {}

  Time tick(Time now) override;

  // The node's spec with the layout that weft has asked for, which the watch may not show yet.
  NodeSpec with_requested_layout(NodeSpec node) const;
  void forget(const std::string& node) { requested_.erase(node); }
  bool has_requests() const { return !requested_.empty(); }

  // Opens the nodes whose reconfiguration has timed out. Returns whether any node still awaits one.
  bool expire_requests(Time now);

 private:
  std::vector<MigReconfigure> plan(Time now);
  std::vector<Want> list_wants(Time now);
  void request(MigReconfigure reconfigure);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  const SchedulingQueue& queue_;
  Outbox& outbox_;

  std::map<std::string, MigReconfigure> requested_;  // By node name.
  Time plans_again_at_;
};

}  // namespace weft
