#include "codec/workloads/references.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

// The pod's name for its object of that kind, or "".
std::string find_name(const Kind& kind, const PodHints& hints) {
  if (kind.named_by.empty()) return kind.name == hints.controller.kind ? hints.controller.name : "";
  const auto is_met = [&](const Condition& each) {
    return first_of(hints.keys, each.first) == each.second;
  };
  const std::string name = first_of(hints.keys, kind.named_by);
  if (name.empty() || std::ranges::any_of(kind.outsiders, is_met)) return "";
  const std::string maker =
      to_lower(first_of(hints.keys, convention::kTrainingOperator) + ' ' + hints.controller.kind);
  return maker.find(kind.operator_name) == std::string::npos ? "" : name;
}

}  // namespace

PodHints decode_hints(Json pod) {
  const Json spec = pod["spec"];
  PodHints hints{.keys = decode_keys(pod["metadata"]),
                 .scheduler = spec["schedulerName"].string(),
                 .controller = decode_controller(pod["metadata"])};
  // A Binding writes annotations, and only those are protected. A label must not stand in for one.
  if (!pod["metadata"]["annotations"][keys::kBoundGang]) {
    hints.keys.erase(std::string(keys::kBoundGang));
  }
  if (const Json group = spec["schedulingGroup"]["podGroupName"]) {
    hints.keys["spec.schedulingGroup.podGroupName"] = group.text();
  }
  if (const Json deadline = spec["activeDeadlineSeconds"]) {
    hints.keys[std::string(kDeadlineKey)] = deadline.dump();
  }
  for (const Json container : spec["containers"].items()) {
    for (const Json variable : container["env"].items()) {
      if (variable["name"].text() == "PET_NNODES" && variable["value"]) {
        hints.keys["env PET_NNODES"] = variable["value"].text();
      }
    }
  }
  if (hints.keys.contains(convention::kAdmittedByKueue)) {
    hints.has_topology_met = hints.keys.contains(convention::kPodSetRequiredTopology);
    std::erase_if(hints.keys,
                  [](const auto& each) { return each.first.starts_with(convention::kPodSetKeys); });
  }
  for (const Json volume : spec["volumes"].items()) {
    if (const Json claim = volume["persistentVolumeClaim"]) {
      hints.claims.push_back(claim["claimName"].string());
    }
    if (volume["ephemeral"]) {
      hints.claims.push_back(pod["metadata"]["name"].string() + '-' + volume["name"].string());
    }
  }
  return hints;
}

GangSources find_gang_sources(const PodHints& hints, const FindOwner& find) {
  GangSources sources;
  for (const Kind& kind : kinds()) {
    Reference& slot = kind.is_group ? sources.group : sources.controller;
    const std::string name = slot ? "" : find_name(kind, hints);
    if (name.empty()) continue;
    const Lookup lookup = find(kind, name);
    if (lookup.owner == nullptr || !lookup.owner->is_void) slot = {&kind, name, lookup};
  }
  return sources;
}

Lookup look_up_controller(const PodHints& hints, const Reference& controller,
                          const FindOwner& find) {
  if (controller) return controller.lookup;
  if (hints.controller.kind != replica_set_kind().name) return {Lookup::unavailable};
  return find(replica_set_kind(), hints.controller.name);
}

void await(PodSpec& pod, const Reference& reference, bool required) {
  const Lookup::State state = reference.lookup.state;
  if (!pod.node.empty()) return;
  if (!reference || state == Lookup::found || (!required && state != Lookup::not_listed)) return;
  pod.membership.owner_unseen = pod.membership.owner_unseen || state == Lookup::not_listed;
  pod.membership.awaits =
      fmt::format("Waits for its {} {}{}.", reference.kind->name, quote(reference.name),
                  state == Lookup::unavailable
                      ? fmt::format(", but the cluster does not serve {}, or weft may not list it",
                                    reference.kind->collections.front())
                      : "");
}

}  // namespace weft
