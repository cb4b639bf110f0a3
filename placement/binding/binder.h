// Answers kube-scheduler's calls, and takes a held pod through its gang's gate to its Binding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "placement/binding/pod_reconciler.h"

namespace weft {

struct FilterCall {
  std::string uid;
  std::string nominated_node;  // As kube-scheduler knows it.
  std::vector<std::string> offered;
  std::string version;  // The pod's resourceVersion.
};

struct Verdict {
  std::string node;          // The one node that passes, or empty.
  std::string_view refusal;  // One of a few fixed sentences.
  bool slow_down = false;    // Answer with an error, after which kube-scheduler backs off.
};

class Binder {
 public:
  Binder(State& state, Planner& planner, SchedulingQueue& queue, PodReconciler& reconciler,
         Outbox& outbox)
      : state_(state), planner_(planner), queue_(queue), reconciler_(reconciler), outbox_(outbox) {}

  // A call to `filter` has three steps, and the scheduler plans between them.

  // 1. Notes that kube-scheduler is trying the pod, and which nodes it accepts.
  void note_offer(Pod& pod, const FilterCall& call, Time now);
  // 2. If kube-scheduler rejected the held node, requeues the pod and returns true. The pod is then
  //    planned among the offered nodes first.
  [[nodiscard]] bool note_rejection(Pod& pod, const FilterCall& call, Time now);
  // 3. Passes the held node, if it is offered.
  Verdict filter(Pod& pod, const FilterCall& call, Time now);

  std::vector<int> prioritize(const PodSpec& pod, const std::vector<std::string>& offered);

  // The answer is a BindAnswer with the same ticket, sent once the Binding is written or fails.
  void bind(Ticket ticket, const std::string& uid, const std::string& node, Time now);
  void hang_up(Ticket ticket, const std::string& uid, Time now);

  // Starts the Bindings of the members that the gate now lets through.
  void admit_from_gate(Gang& gang, Time now);
  void mark_bound(Pod& pod);
  // No Binding was written, and none can be any more.
  void note_failed_binding(Pod& pod, const std::string& error, Time now);

 private:
  std::string held_node(const Pod& pod) const;
  bool is_held_node_offered(const Pod& pod, const FilterCall& call) const;
  Decision make_decision(const Pod& pod, Time now) const;

  State& state_;
  Planner& planner_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Outbox& outbox_;
};

}  // namespace weft
