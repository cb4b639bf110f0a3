// Answers kube-scheduler's calls, and takes a held pod through its gang's gate to its Binding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "placement/binding/pod_reconciler.h"
#include "placement/binding/verdict.h"

namespace weft {

class Binder {
 public:
  Binder(State& state, Planner& planner, SchedulingQueue& queue, PodReconciler& reconciler,
         Outbox& outbox)
      : state_(state), planner_(planner), queue_(queue), reconciler_(reconciler), outbox_(outbox) {}

  // The answer to any call to `filter` for the pod, until the pod is next reconciled or reported.
  Verdict verdict_for(const Pod& pod) const;

  // The call has been answered when the scheduler learns of it. That has two steps, and the
  // scheduler plans between them.

  // 1. Notes which nodes kube-scheduler accepts. If it rejected the held node, the pod is requeued,
  //    and is planned among the offered nodes first.
  void note_offer(Pod& pod, const FilterCall& call, Time now);
  // 2. Moves the pod on if it has passed, and otherwise makes sure that kube-scheduler will retry.
  void note_answer(Pod& pod, const FilterCall& call, const Verdict& answer, Time now);

  std::vector<int> prioritize(const PodSpec& pod, const std::vector<std::string>& offered);

  // The answer is a BindAnswer with the same ticket, sent once the Binding is written or fails.
  void bind(Ticket ticket, const std::string& uid, const std::string& node, Time now);
  void hang_up(Ticket ticket, const std::string& uid, Time now);

  // The pod's call to `bind` is waiting, and nothing else remains to be checked.
  void arrive_at_gate(Pod& pod, Time now);
  // Starts the Bindings of the members that the gate now lets through.
  void admit_from_gate(Gang& gang, Time now);
  void mark_bound(Pod& pod);
  // No Binding was written, and none can be any more.
  void note_failed_binding(Pod& pod, const std::string& error, Time now);

 private:
  std::string held_node(const Pod& pod) const;
  void note_rejection(Pod& pod, const FilterCall& call, Time now);
  bool is_held_node_offered(const Pod& pod, const FilterCall& call) const;
  Decision make_decision(const Pod& pod, Time now) const;

  State& state_;
  Planner& planner_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Outbox& outbox_;
};

}  // namespace weft
