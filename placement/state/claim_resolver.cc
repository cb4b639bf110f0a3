#include "placement/state/claim_resolver.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

void wait_for(PodSpec& pod, std::string what) {
  if (pod.node.empty()) pod.membership.awaits = std::move(what);
}

bool are_in_one_gang(const PodSpec& a, const PodSpec& b) {
  return !a.membership.gang.empty() && a.membership.gang == b.membership.gang;
}

// The members of a gang that share a claim are planned together, on the node of its lead. A label
// that only weft sees lets pod affinity express that.
std::string name_label(const ResourceClaim& claim) {
  return "weft.scheduler/allocates-claim-" + claim.name;
}

void follow_lead(PodSpec& pod, const ResourceClaim& claim) {
  PodRules rules = *pod.pod_rules;
  const LabelSelector lead = {{name_label(claim), Requirement::Operator::exists}};
  rules.affinity.push_back({{lead, {claim.ns}}, std::string(kHostnameLabel)});
  pod.pod_rules = std::move(rules);
}

bool needs_its_node(const dra::ClaimSpec& claim) {
  return std::ranges::any_of(claim.requests, [](const auto& alternatives) {
    return std::ranges::none_of(alternatives, &dra::DeviceRequest::is_optional);
  });
}

}  // namespace

void ClaimResolver::set_access(DraAccess access) {
  are_claims_known_ = access.lists_claims;
  needs_.set_classes_known(access.lists_classes);
  forget_devices();
}

void ClaimResolver::forget_devices() {
  needs_.forget_devices();
  claims_.mark_all_users_stale();
}

void ClaimResolver::resolve(PodSpec& pod) {
  claims_.add_user(pod);
  if (claims_.find_user(pod.ref.uid) == nullptr || !are_claims_known_) return;
  resolve_later_members(pod);
  if (!pod.claims->empty()) {
    std::vector<dra::ClaimSpec> specs;
    std::int64_t other_parts = 0;
    for (const ClaimRef& ref : *pod.claims) specs.push_back(join(pod, ref, other_parts));
    const auto [missing_class, has_channel] =
        needs_.add_claims(pod.request, std::move(specs), other_parts);
    if (!missing_class.empty()) {
      wait_for(pod, fmt::format("Waits for DeviceClass {}, which its ResourceClaim names.",
                                quote(missing_class)));
    }
    if (has_channel) imply_nvlink_domain(pod);
  }
  if (!pod.node.empty()) pod.devices = list_devices(pod);
}

dra::ClaimSpec ClaimResolver::join(PodSpec& pod, const ClaimRef& ref, std::int64_t& other_parts) {
  if (ref.name.empty()) {
    wait_for(pod, "Waits for its ResourceClaims to be created from their templates.");
    return {};
  }
  const Claim* claim = claims_.find(pod.ref.ns + '/' + ref.name);
  if (claim == nullptr || claim->object.is_deleted) {
    wait_for(pod, fmt::format("Waits for its ResourceClaim {}{}.", quote(ref.name),
                              claim == nullptr ? "" : ", which is being deleted"));
    if (claim == nullptr) return {};
  }
  const ResourceClaim& object = claim->object;
  const PodSpec& lead = *claims_.find_user(claim->lead);
  const bool is_lead = claim->lead == pod.ref.uid;
  const bool is_settled = object.is_allocated && !claims_.is_releasable(*claim);
  if (!is_lead && are_in_one_gang(pod, lead) && (object.is_marked || !is_settled)) {
    Request request;
    needs_.add_claims(request, {*object.spec}, 0);
    if (needs_its_node(request.claims->claims.front())) follow_lead(pod, object);
    return {};
  }
  if (is_lead && claims_.list_users(*claim).size() > 1) {
    pod.membership.labels[name_label(object)] = "";
  }
  // If the lead is pending beside a bound user, that is a member of its own gang.
  const bool is_being_bound = is_lead && (!pod.node.empty() || claims_.has_bound_user(*claim));
  if (is_settled && !is_being_bound) {
    if (object.nodes) pod.request.rules.required.push_back(*object.nodes);
    if (is_lead) other_parts += count_parts(object);
    return {};
  }
  if (!is_lead) {
    wait_for(pod, fmt::format("Waits until pod {} is bound, with which it shares ResourceClaim {}.",
                              lead.ref.name, quote(ref.name)));
    return {};
  }
  dra::ClaimSpec spec = *object.spec;
  if (!claim->refusal.empty()) spec.delegation = "weft may not write it: " + claim->refusal;
  return spec;
}

void ClaimResolver::resolve_later_members(PodSpec& pod) {
  std::vector<FutureMembers> later = *pod.membership.later;
  for (FutureMembers& members : later) {
    std::vector<dra::ClaimSpec> specs;
    for (const std::string& name : members.claim_templates) {
      if (const ClaimTemplate* found = claims_.find_template(pod.ref.ns + '/' + name)) {
        specs.push_back(*found->spec);
      }
    }
    if (!specs.empty()) needs_.add_claims(members.request, std::move(specs), 0);
  }
  pod.membership.later = std::move(later);
}

// Where the watch has yet to show a claim's devices, those that were planned for the pod stand in.
ClaimedDevices ClaimResolver::list_devices(const PodSpec& pod) const {
  const Pod* known = state_.find_pod(pod.ref.uid);
  const bool was_planned_here = known != nullptr && known->allocation &&
                                state_.cluster()[known->allocation->node].spec.name == pod.node;
  ClaimedDevices devices;
  const auto add = [&](const Claim* claim, std::size_t position) {
    if (claim == nullptr || !claim->object.is_allocated) {
      if (!was_planned_here) return;
      std::ranges::copy_if(*known->allocation->devices, std::back_inserter(devices),
                           [&](const ClaimedDevice& each) { return each.claim == position; });
    } else if (!claims_.find_user(claim->lead)->node.empty()) {
      for (ClaimedDevice& each : to_claimed(claim->object.devices, position)) {
        each.is_charged = claim->lead == pod.ref.uid;
        each.has_other_users = claims_.list_users(*claim).size() > 1;
        devices.push_back(std::move(each));
      }
    }
  };
  for (std::size_t i = 0; i < pod.claims->size(); ++i) {
    add(claims_.find(pod.ref.ns + '/' + (*pod.claims)[i].name), i);
  }
  const std::vector<const Claim*> unnamed = claims_.list_unnamed(pod);
  for (const Claim* claim : unnamed) add(claim, ClaimedDevice::kUnnamedClaim);
  if (unnamed.empty()) add(nullptr, ClaimedDevice::kUnnamedClaim);
  return devices;
}

std::int64_t ClaimResolver::count_parts(const ResourceClaim& claim) const {
  const std::optional<NodeId> id = state_.cluster().find(claim.node);
  const Node unknown;
  const Node& node = id ? state_.cluster()[*id] : unknown;
  Allocation allocation;
  add_devices(allocation, node, {}, to_claimed(claim.devices));
  return allocation.resources.gpus * kWholeGpu + allocation.resources.gpu_parts;
}

// A ComputeDomain joins only the GPUs of one NVLink domain. A gang's own topology comes first.
void ClaimResolver::imply_nvlink_domain(PodSpec& pod) const {
  Layout layout = *pod.membership.layout;
  const auto has_a_clique = [](const Node& node) {
    return node.in_pool && node.spec.labels.contains(kCliqueLabel);
  };
  if (pod.membership.gang.empty() || layout != Layout() ||
      std::ranges::none_of(state_.cluster().nodes(), has_a_clique)) {
    return;
  }
  layout.required = {std::string(kCliqueLabel), "its ComputeDomain channel"};
  pod.membership.layout = std::move(layout);
}

}  // namespace weft
