// Writes the devices of each hold into the pod's ResourceClaims, and takes them back when the hold
// ends. docs/architecture.md describes the protocol and the races that shape it.
//
// It enforces the rule that keeps a device from being given twice: an allocation is written only if
// no other claim has any of its devices or may yet get them, and a pod reaches its gang's gate only
// after its claims have been read again and found as planned.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "placement/binding/binder.h"
#include "placement/state/claims.h"

namespace weft {

class ClaimReconciler {
 public:
  ClaimReconciler(State& state, Claims& claims, PodReconciler& reconciler, Binder& binder,
                  Outbox& outbox)
      : state_(state), claims_(claims), reconciler_(reconciler), binder_(binder), outbox_(outbox) {}

  // The previous run may have sent a write to any claim that it had marked.
  void start(Time now);
  void finish_write(ClaimResult result, Time now);
  // Call this before planning, so that a pod's last Event is the one that says why it waits.
  void report_delegations();
  // Does what is due for the claims and the pods that have changed.
  void run(Time now);
  Time next_deadline() const { return deadline_; }

 private:
  // A claim that weft allocates, with the devices that its lead's allocation has for it.
  struct Plan {
    Claim* claim = nullptr;
    std::size_t position = 0;  // Among the pod's claims.
    const dra::ClaimSpec* spec = nullptr;
    ClaimedDevices devices;
  };

  std::vector<Plan> list_plans(const Pod& pod);
  void reconcile_claim(Claim& claim, Time now);
  ClaimWriter::Goal choose_goal(const Claim& claim, Time now);
  void report_delegation(Claim& claim);

  void reconcile_pod(Pod& pod, Time now);
  void reconcile_hold(Pod& pod, const std::vector<Plan>& missing, Time now);
  void restore_devices(Pod& pod, std::vector<Plan> missing, Time now);
  bool try_to_allocate(Pod& pod, const std::vector<Plan>& plans, Time now);
  bool must_let_another_choose_first(const Pod& pod);
  void confirm(Pod& pod, Time now);
  void take_kube_schedulers_choice(Pod& pod, ClaimedDevices chosen, Time now);

  // The devices on the node that claims have, or may yet get.
  ClaimedDevices list_taken(const Node& node, const std::function<bool(const Claim*)>& is_left_out,
                            Time now) const;
  void set_step(Pod& pod, DeviceProgress::Step step, Time now);
  void wait(const Pod& pod, Time until);

  State& state_;
  Claims& claims_;
  PodReconciler& reconciler_;
  Binder& binder_;
  Outbox& outbox_;

  // These wait for a time or for another claim, and are looked at in every run.
  std::set<std::string> waiting_claims_;
  std::set<std::string> waiting_pods_;
  std::set<std::string> inherited_;  // The claims that may get devices that are not known.
  Time deadline_ = kNever;
};

}  // namespace weft
