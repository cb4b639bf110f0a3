// Keeps Cluster Autoscaler and Karpenter from removing nodes that look idle but are held or
// reserved.
#pragma once

#include "placement/actions/action.h"
#include "placement/actions/node_marks.h"
#include "placement/binding/pod_reconciler.h"

namespace weft {

class Autoscaler final : public PeriodicAction {
 public:
  Autoscaler(const State& state, const Reservations& reservations, const PodReconciler& reconciler,
             TimerQueue& timers, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        reconciler_(reconciler),
        timers_(timers),
        outbox_(outbox) {}

  Time tick(Time now) override;

  // Takes the scale-down marks out of the node's spec, so that writing a mark starts no round.
  void observe(NodeSpec& node);
  void forget(const std::string& node);

 private:
  bool is_unsettled() const { return marks_.is_unsettled() || karpenter_marks_.is_unsettled(); }

  const State& state_;
  const Reservations& reservations_;
  const PodReconciler& reconciler_;
  TimerQueue& timers_;
  Outbox& outbox_;

  NodeMarks marks_{Downscaler::cluster_autoscaler};
  NodeMarks karpenter_marks_{Downscaler::karpenter};
};

}  // namespace weft
