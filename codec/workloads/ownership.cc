#include "codec/workloads/ownership.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/overruns.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

Revision read_deployment_revision(const std::string& service, const PodHints& hints,
                                  const FindOwner& find) {
  Revision revision{service, hints.controller.name};
  const Owner* replica_set = find(replica_set_kind(), hints.controller.name).owner;
  if (replica_set == nullptr) return revision;
  const auto number = [&](std::string_view key) {
    const std::int64_t value = parse_integer(first_of(replica_set->keys, key)).value_or(0);
    return static_cast<int>(std::clamp<std::int64_t>(value, 0, kMaxCompletions));
  };
  revision.number = number(convention::kRevision);
  revision.replicas = number(convention::kDesiredReplicas);
  revision.surge = std::max(number(convention::kMaxReplicas) - revision.replicas, 0);
  revision.min_ready = 1s * number("spec.minReadySeconds");
  return revision;
}

// Groups are updated in place. The extra groups of an update count as another version.
Revision read_group_revision(const std::string& service, const Owner& owner, std::int64_t group) {
  if (owner.surge == 0 || owner.pod_sets.empty()) return {};
  return {.service = service,
          .id = group < owner.gangs ? "regular" : "surge",
          .surge = owner.surge * owner.pod_sets.front().each};
}

// A paused rollout is taken to have no order, so that no replica replaces another.
bool is_paused(const std::string& deployment, const FindOwner& find) {
  const Owner* object = find(deployment_kind(), deployment).owner;
  return object != nullptr && first_of(object->keys, "spec.paused") == "true";
}

std::optional<std::string> find_task(const PodSpec& pod, const PodHints& hints,
                                     const Reference& controller) {
  const Owner& owner = *controller.lookup.owner;
  if (keeps_replicas_running(hints.controller.kind)) return std::nullopt;
  if (const std::string role = first_of(hints.keys, controller.kind->role_key);
      owner.pod_sets.size() > 1 && !role.empty()) {
    return "role " + role;
  }
  if (!pod.membership.gang.empty() || controller.kind->name != "Job") return "";
  if (hints.keys.contains(convention::kCompletionIndex)) {
    return "index " + first_of(hints.keys, convention::kCompletionIndex);
  }
  const auto is_a_work_queue = [](const PodSet& set) { return set.completions > set.pods(); };
  return std::ranges::any_of(owner.pod_sets, is_a_work_queue) ? std::nullopt
                                                              : std::optional<std::string>("");
}

// An operator above the controller, such as a JobSet, may fail its job over an evicted pod.
bool recreates_pods(const PodHints& hints, const Reference& controller, const FindOwner& find) {
  const OwnerRef& own = hints.controller;
  const bool is_known = own.kind == "Job"
                            ? own.api_version == "batch/v1"
                            : keeps_replicas_running(own.kind) && own.kind != "DaemonSet";
  if (!is_known || (controller && controller.kind->name != own.kind)) return false;
  const Lookup lookup = look_up_controller(hints, controller, find);
  return lookup.owner != nullptr ? lookup.owner->replaces_pods : lookup.state != Lookup::deleted;
}

}  // namespace

Ownership read_ownership(const PodSpec& pod, const PodHints& hints, const Reference& controller,
                         const FindOwner& find) {
  const Owner* owner = controller.lookup.owner;
  Ownership ownership{.ref = owner != nullptr ? owner->ref : hints.controller};
  ownership.recreates_pods = recreates_pods(hints, controller, find);
  if (owner != nullptr) ownership.task = find_task(pod, hints, controller);
  ownership.has_overrun =
      pod.node.empty() && ownership.task &&
      has_overrun(first_of(owner->keys, keys::kRuntimeExceeded), *ownership.task);
  if (const auto deployment = find_deployment(hints)) {
    ownership.revision = read_deployment_revision(
        fmt::format("{}/Deployment/{}", pod.ref.ns, *deployment), hints, find);
    if (pod.node.empty() && is_paused(std::string(*deployment), find)) {
      ownership.revision.number = 0;
    }
  } else if (const auto group = find_group_index(hints, controller)) {
    ownership.revision = read_group_revision(
        fmt::format("{}/{}/{}", pod.ref.ns, owner->ref.kind, controller.name), *owner, *group);
  }
  return ownership;
}

void refuse_overrun(const Ownership& ownership) {
  if (!ownership.has_overrun) return;
  const std::string task = ownership.task.value_or("");
  throw BadInput(
      "{}: {}{} {} has passed its runtime limit, and is not started again; to run it again, remove "
      "this annotation from the {}",
      keys::kRuntimeExceeded, task.empty() ? "" : printable(task) + " of ", ownership.ref.kind,
      quote(ownership.ref.name), ownership.ref.kind);
}

bool keeps_replicas_running(std::string_view controller_kind) {
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"});
  return std::ranges::count(kKinds, controller_kind) > 0;
}

std::optional<std::string_view> find_deployment(const PodHints& hints) {
  if (hints.controller.kind != "ReplicaSet" || !hints.keys.contains("pod-template-hash")) {
    return std::nullopt;
  }
  return std::string_view(hints.controller.name).substr(0, hints.controller.name.rfind('-'));
}

std::optional<std::int64_t> find_group_index(const PodHints& hints, const Reference& controller) {
  const Owner* owner = controller.lookup.owner;
  if (owner == nullptr || !owner->gangs) return std::nullopt;
  return parse_integer(first_of(hints.keys, controller.kind->split_by));
}

std::string name_group_controller(const std::string& uid, std::int64_t group) {
  return fmt::format("{}/{}", uid, group);
}

}  // namespace weft
