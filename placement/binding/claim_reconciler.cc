#include "placement/binding/claim_reconciler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

using Step = DeviceProgress::Step;

// An allocation ties a pod to its node, so that kube-scheduler cannot offer others in its place. A
// refusal may be out of date, so kube-scheduler first gets this long to try the pod again.
constexpr Duration kWaitForAnOffer = 5s;

std::string claim_path(const Pod& pod, std::size_t position) {
  return pod.spec.ref.ns + '/' + (*pod.spec.claims)[position].name;
}

bool is_left_to_kube_scheduler(const Pod& pod, std::size_t position) {
  return position == ClaimedDevice::kUnnamedClaim ||
         pod.spec.request.claims->claims[position].is_delegated();
}

bool has_devices_chosen_by_kube_scheduler(const Pod& pod) {
  return std::ranges::any_of(*pod.allocation->devices, [&](const ClaimedDevice& each) {
    return is_left_to_kube_scheduler(pod, each.claim);
  });
}

ClaimWrite::Allocate describe_allocation(const Pod& pod, const Node& node,
                                         const dra::ClaimSpec& spec,
                                         const ClaimedDevices& devices) {
  ClaimWrite::Allocate allocation{pod.spec.ref, node.spec.name};
  std::vector<const dra::DeviceRequest*> chosen;
  for (const std::vector<dra::DeviceRequest>& alternatives : spec.requests) {
    for (const dra::DeviceRequest& request : alternatives) {
      if (std::ranges::count(devices, request.name, &ClaimedDevice::request) > 0) {
        chosen.push_back(&request);
      }
    }
  }
  for (const ClaimedDevice& each : devices) {
    const dra::Inventory& inventory = *node.spec.inventory;
    const auto* request = *std::ranges::find(chosen, each.request, &dra::DeviceRequest::name);
    allocation.devices.push_back(
        {each, inventory.devices[*inventory.find(each.id)].device, request->tolerations_json});
  }
  std::ranges::copy_if(
      spec.configs, std::back_inserter(allocation.configs), [&](const auto& config) {
        return std::ranges::any_of(
            chosen, [&](const auto* each) { return each->is_among(config.requests); });
      });
  return allocation;
}

}  // namespace

void ClaimReconciler::start(Time now) {
  for (auto& [path, claim] : claims_.all()) {
    const ResourceClaim& object = claim.object;
    if (!object.is_marked || !object.has_finalizer()) continue;
    if (object.is_allocated && !claims_.is_releasable(claim)) continue;
    claim.writer.inherit(object, now);
    inherited_.insert(path);
  }
}

void ClaimReconciler::finish_write(ClaimResult result, Time now) {
  Claim* claim = claims_.find(result.ref.path());
  if (claim == nullptr || claim->object.uid != result.ref.uid) return;
  const bool was_allocating = claim->writer.is_allocating();
  const ClaimWriter::Progress progress = claim->writer.finish(result, now);
  if (progress == ClaimWriter::Progress::forbidden && claim->refusal.empty()) {
    claim->refusal = result.error.empty() ? "the API server drops the change" : result.error;
  }
  if (Pod* lead = state_.find_pod(claim->lead);
      lead != nullptr && was_allocating && progress != ClaimWriter::Progress::done) {
    lead->devices.write_at = now;
  }
  claims_.mark_changed(result.ref.path());
  if (result.claim) claims_.upsert(*std::move(result.claim));
}

void ClaimReconciler::run(Time now) {
  std::erase_if(inherited_, [&](const std::string& path) {
    const Claim* claim = claims_.find(path);
    return claim == nullptr || !claim->writer.may_get_unknown_devices(claim->object, now);
  });
  deadline_ = kNever;
  std::set<std::string> paths = claims_.take_changed();
  paths.merge(std::exchange(waiting_claims_, {}));
  std::set<std::string> uids = reconciler_.take_pods_with_devices();
  uids.merge(std::exchange(waiting_pods_, {}));
  for (const std::string& path : paths) {
    const Claim* claim = claims_.find(path);
    if (claim == nullptr) continue;
    for (const PodSpec* user : claims_.list_users(*claim)) uids.insert(user->ref.uid);
  }
  // Reconciling a pod can end the holds of others, whose claims must then be released.
  for (; !uids.empty(); uids = reconciler_.take_pods_with_devices()) {
    for (const std::string& uid : uids) {
      Pod* pod = state_.find_pod(uid);
      if (pod == nullptr) continue;
      reconcile_pod(*pod, now);
      for (std::size_t i = 0; i < pod->spec.claims->size(); ++i) paths.insert(claim_path(*pod, i));
    }
  }
  for (const std::string& path : paths) {
    if (Claim* claim = claims_.find(path)) reconcile_claim(*claim, now);
  }
}

std::vector<ClaimReconciler::Plan> ClaimReconciler::list_plans(const Pod& pod) {
  std::vector<Plan> plans;
  const DeviceRequests& needs = pod.spec.request.claims;
  if (!pod.allocation || !needs || !pod.spec.ours || reconciler_.is_inherited(pod)) return plans;
  for (std::size_t position = 0; position < needs->claims.size(); ++position) {
    const dra::ClaimSpec& spec = needs->claims[position];
    Claim* claim = claims_.find(claim_path(pod, position));
    if (claim == nullptr || spec.requests.empty() || spec.is_delegated()) continue;
    Plan& plan = plans.emplace_back(Plan{claim, position, &spec});
    std::ranges::copy_if(*pod.allocation->devices, std::back_inserter(plan.devices),
                         [&](const ClaimedDevice& each) { return each.claim == position; });
  }
  return plans;
}

void ClaimReconciler::reconcile_claim(Claim& claim, Time now) {
  if (auto write = claim.writer.next(claim.object, choose_goal(claim, now), now)) {
    outbox_.add(*std::move(write));
  }
  if (const Time retry_at = claim.writer.retry_at(claim.object, now); retry_at != kNever) {
    waiting_claims_.insert(claim.object.path());
    deadline_ = std::min(deadline_, retry_at);
  }
}

ClaimWriter::Goal ClaimReconciler::choose_goal(const Claim& claim, Time now) {
  using enum ClaimWriter::Goal;
  const ResourceClaim& object = claim.object;
  const bool may_be_bound =
      std::ranges::any_of(claims_.list_users(claim), [&](const PodSpec* user) {
        const Pod* pod = state_.find_pod(user->ref.uid);
        return pod != nullptr && pod->phase >= Phase::binding;
      });
  if (object.is_allocated && (may_be_bound || !claims_.is_releasable(claim))) return leave;
  // kube-scheduler itself deletes the claim that it has made for an extended resource.
  const Pod* lead = state_.find_pod(claim.lead);
  if (lead != nullptr &&
      std::ranges::count(*lead->spec.claims, object.name, &ClaimRef::name) == 0) {
    return leave;
  }
  if (lead == nullptr || !lead->allocation || reconciler_.is_inherited(*lead)) return release;
  const std::vector<Plan> plans = list_plans(*lead);
  const auto plan = std::ranges::find(plans, &claim, &Plan::claim);
  if (plan == plans.end()) return leave;
  return claim.writer.has(object, plan->devices, now) ? leave : protect;
}

void ClaimReconciler::report_delegations() {
  for (const std::string& path : claims_.changed()) {
    if (Claim* claim = claims_.find(path)) report_delegation(*claim);
  }
}

void ClaimReconciler::report_delegation(Claim& claim) {
  const Pod* lead = state_.find_pod(claim.lead);
  if (lead == nullptr || !lead->spec.node.empty() || !lead->spec.request.claims) return;
  for (std::size_t i = 0; i < lead->spec.claims->size(); ++i) {
    const dra::ClaimSpec& spec = lead->spec.request.claims->claims[i];
    if ((*lead->spec.claims)[i].name != claim.object.name || !spec.is_delegated() ||
        std::exchange(claim.is_delegation_reported, true)) {
      continue;
    }
    outbox_.notify(
        lead->spec.ref, "ClaimDelegated",
        fmt::format("weft leaves ResourceClaim {} to kube-scheduler, counts the most that "
                    "it could take, and evicts nothing for it: {}.",
                    quote(claim.object.name), spec.delegation));
  }
}

void ClaimReconciler::reconcile_pod(Pod& pod, Time now) {
  std::vector<Plan> missing = list_plans(pod);
  if (pod.holds() && pod.devices.step != Step::none) {
    pod.devices.is_allocated_by_weft = !missing.empty();
    std::erase_if(missing, [&](const Plan& plan) {
      return plan.claim->writer.has(plan.claim->object, plan.devices, now);
    });
    reconcile_hold(pod, missing, now);
  } else if (pod.phase == Phase::binding || (pod.phase == Phase::bound && !pod.spec.terminating)) {
    std::erase_if(missing, [](const Plan& plan) { return plan.claim->object.is_allocated; });
    if (!missing.empty()) restore_devices(pod, std::move(missing), now);
  }
}

void ClaimReconciler::reconcile_hold(Pod& pod, const std::vector<Plan>& missing, Time now) {
  DeviceProgress& progress = pod.devices;
  if (progress.step >= Step::written && missing.empty()) {
    if (progress.step > Step::written) confirm(pod, now);
    return;
  }
  if (progress.step >= Step::written) {
    reconciler_.leave_gate(pod, "its ResourceClaims no longer have the planned devices", now);
    progress.write_at = kNever;
  }
  if (std::ranges::any_of(missing,
                          [](const Plan& each) { return each.claim->writer.is_allocating(); })) {
    set_step(pod, Step::writing, now);
    return;
  }
  const bool has_its_turn =
      !reconciler_.awaits_its_turn(pod) && !must_let_another_choose_first(pod);
  if (missing.empty() && has_its_turn) {
    // A write to a claim makes kube-scheduler retry its pod. Without one, something else must.
    if (progress.step != Step::writing) pod.writer.wake();
    set_step(pod, Step::written, now);
    return;
  }
  // kube-scheduler's own filters may refuse the pod only over its devices, and an allocation
  // settles that.
  if (pod.spec.parked == Parked::in_tree && !progress.has_been_written) {
    progress.write_at = std::min(progress.write_at, pod.since + kWaitForAnOffer);
  }
  if (pod.spec.parked == Parked::in_tree && progress.write_at == kNever) {
    reconciler_.note_verdict(pod, Parked::in_tree, now);  // It has erased the allocation too.
  }
  if (!pod.holds()) {
    reconciler_.reconcile(pod, now);
    return;
  }
  const bool is_due = progress.write_at <= now;
  const bool is_writing = has_its_turn && is_due && try_to_allocate(pod, missing, now);
  set_step(pod, is_writing ? Step::writing : Step::unwritten, now);
  if (!is_writing && (progress.write_at != kNever || !has_its_turn)) {
    wait(pod, is_due ? kNever : progress.write_at);
  }
}

// kube-scheduler may erase an allocation just as the Binding lands, and the kubelet does not start
// the pod without one.
void ClaimReconciler::restore_devices(Pod& pod, std::vector<Plan> missing, Time now) {
  const Node& node = state_.cluster()[pod.allocation->node];
  for (Plan& plan : missing) {
    if (!plan.devices.empty()) continue;
    plan.devices = select_for_claim(node, pod.spec.request, plan.position,
                                    pod.allocation->gpus | pod.spec.gpus);
    missing = {std::move(plan)};  // One at a time, so that no two get the same device.
    break;
  }
  if (missing.front().devices.empty() || !try_to_allocate(pod, missing, now)) wait(pod, kNever);
}

// kube-scheduler erases the allocations of a pod that weft refuses, so all are written together.
bool ClaimReconciler::try_to_allocate(Pod& pod, const std::vector<Plan>& plans, Time now) {
  const Node& node = state_.cluster()[pod.allocation->node];
  ClaimedDevices devices;
  for (const Plan& plan : plans) {
    if (!plan.claim->writer.can_allocate(plan.claim->object, now)) return false;
    devices.insert(devices.end(), plan.devices.begin(), plan.devices.end());
  }
  const auto is_planned = [&](const Claim* claim) {
    return std::ranges::count(plans, claim, &Plan::claim) > 0;
  };
  if (!inherited_.empty() || !are_free_beside(node, devices, list_taken(node, is_planned, now))) {
    return false;
  }
  for (const Plan& plan : plans) {
    ClaimWrite::Allocate allocation = describe_allocation(pod, node, *plan.spec, plan.devices);
    pod.devices.has_binding_conditions |= std::ranges::any_of(
        allocation.devices,
        [](const auto& each) { return !each.device->binding_conditions.empty(); });
    claims_.note_node(*plan.claim, node.spec.name);
    outbox_.add(plan.claim->writer.allocate(plan.claim->object, std::move(allocation), now));
  }
  pod.devices.write_at = kNever;
  pod.devices.has_been_written = true;
  return true;
}

// weft and kube-scheduler must not choose devices on one node at the same time. So of two such
// holds, the later waits until the earlier has reached the gate, by when both know its devices.
bool ClaimReconciler::must_let_another_choose_first(const Pod& pod) {
  const auto is_allocated_by_weft = [this](const Pod& each) { return !list_plans(each).empty(); };
  const bool is_delegating = has_devices_chosen_by_kube_scheduler(pod);
  return std::ranges::any_of(
      state_.accounting().pods_on_node(pod.allocation->node), [&](const Pod* other) {
        if (!other->holds() || other->phase == Phase::at_gate ||
            other->devices.hold >= pod.devices.hold) {
          return false;
        }
        return (is_delegating && is_allocated_by_weft(*other)) ||
               (has_devices_chosen_by_kube_scheduler(*other) && is_allocated_by_weft(pod));
      });
}

// kube-scheduler has called `bind`, so it has made its last write to the pod's claims.
void ClaimReconciler::confirm(Pod& pod, Time now) {
  if (!pod.call) {
    pod.devices.step = Step::written;
    return;
  }
  const bool must_read = std::exchange(pod.devices.step, Step::confirming) == Step::to_confirm;
  bool is_known = true;
  ClaimedDevices chosen;
  const auto note = [&](const Claim& claim, std::size_t position) {
    is_known &= !claim.writer.is_reading() && claim.object.is_reserved_for(pod.uid());
    if (!is_left_to_kube_scheduler(pod, position)) return;
    std::ranges::move(to_claimed(claim.object.devices, position), std::back_inserter(chosen));
  };
  for (std::size_t position = 0; position < pod.spec.claims->size(); ++position) {
    Claim* claim = claims_.find(claim_path(pod, position));
    if (claim == nullptr) continue;
    if (must_read) claim->writer.request_read();
    note(*claim, position);
  }
  const std::vector<const Claim*> unnamed = claims_.list_unnamed(pod.spec);
  for (const Claim* claim : unnamed) note(*claim, ClaimedDevice::kUnnamedClaim);
  const bool lacks_unnamed =
      unnamed.empty() && std::ranges::count(*pod.allocation->devices, ClaimedDevice::kUnnamedClaim,
                                            &ClaimedDevice::claim) > 0;
  if (!is_known || lacks_unnamed) return;
  if (has_devices_chosen_by_kube_scheduler(pod)) {
    take_kube_schedulers_choice(pod, std::move(chosen), now);
    if (!pod.holds()) return;
  }
  pod.devices.step = Step::written;
  binder_.arrive_at_gate(pod, now);
}

// Holds that were planned on those devices give way, unless this one is the later.
void ClaimReconciler::take_kube_schedulers_choice(Pod& pod, ClaimedDevices chosen, Time now) {
  const NodeId id = pod.allocation->node;
  const Node& node = state_.cluster()[id];
  std::erase_if(chosen, [&](const ClaimedDevice& each) {
    return !node.spec.inventory || !node.spec.inventory->find(each.id);
  });
  const auto is_its_own = [&](const Claim* claim) {
    return claim->object.is_reserved_for(pod.uid());
  };
  if (!are_free_beside(node, chosen, list_taken(node, is_its_own, now))) {
    reconciler_.requeue(pod, "kube-scheduler has given it a device that another claim has", now);
    reconciler_.reconcile(pod, now);
    return;
  }
  std::ranges::copy_if(*pod.allocation->devices, std::back_inserter(chosen), [&](const auto& each) {
    return !is_left_to_kube_scheduler(pod, each.claim);
  });
  Allocation allocation = without_devices(*pod.allocation, node, pod.spec.request);
  add_devices(allocation, node, pod.spec.request, std::move(chosen));
  if (allocation == *pod.allocation) return;
  state_.reallocate(pod, std::move(allocation));
  reconciler_.recheck_holds({id}, now);
}

ClaimedDevices ClaimReconciler::list_taken(const Node& node,
                                           const std::function<bool(const Claim*)>& is_left_out,
                                           Time now) const {
  ClaimedDevices taken;
  for (const Claim* claim : claims_.list_on(node.spec.name)) {
    if (is_left_out(claim)) continue;
    std::ranges::move(to_claimed(claim->object.devices), std::back_inserter(taken));
    std::ranges::copy(claim->writer.list_unsettled(claim->object, now), std::back_inserter(taken));
  }
  return taken;
}

void ClaimReconciler::set_step(Pod& pod, Step step, Time now) {
  if (std::exchange(pod.devices.step, step) != step) reconciler_.reconcile(pod, now);
}

void ClaimReconciler::wait(const Pod& pod, Time until) {
  waiting_pods_.insert(pod.uid());
  deadline_ = std::min(deadline_, until);
}

}  // namespace weft
