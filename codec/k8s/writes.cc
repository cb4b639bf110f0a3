#include "codec/k8s/writes.h"

#include <array>

#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/node_annotations.h"
#include "codec/k8s/terms.h"
#include "placement/cluster/mig_labels.h"

namespace weft {
namespace {

// The version of the annotations that a Binding writes.
constexpr std::string_view kAnnotationFormat = "1";

JsonValue encode_binding_annotations(const Decision& decision) {
  std::vector<std::string> numa_nodes;
  numa_nodes.reserve(decision.numa_nodes.size());
  for (const int node : decision.numa_nodes) numa_nodes.push_back(std::to_string(node));

  JsonValue annotations = JsonValue::object();
  for (const auto& [key, value] :
       {std::pair(keys::kGpus, decision.gpus.to_string()),
        std::pair(keys::kNics, join(decision.nics, ",")),
        std::pair(keys::kNuma, join(numa_nodes, ",")), std::pair(keys::kBoundGang, decision.gang),
        std::pair(keys::kStart, decision.start_id), std::pair(keys::kSlices, decision.slices)}) {
    if (!value.empty() || decision.overwrite) annotations[std::string(key)] = value;
  }
  for (const auto& [key, value] : encode_terms(decision.terms)) {
    if (!value.empty() || decision.overwrite) annotations[key] = value;
  }
  if (!annotations.empty()) annotations[std::string(keys::kFormat)] = kAnnotationFormat;
  return annotations;
}

}  // namespace

std::string encode_binding(const PodRef& pod, const Decision& decision, std::string_view version) {
  JsonValue metadata = {{"name", pod.name},
                        {"namespace", pod.ns},
                        {"uid", pod.uid},
                        {"annotations", encode_binding_annotations(decision)}};
  if (!version.empty()) metadata["resourceVersion"] = version;
  return to_text({{"apiVersion", "v1"},
                  {"kind", "Binding"},
                  {"metadata", std::move(metadata)},
                  {"target", {{"kind", "Node"}, {"name", decision.node}}}});
}

std::string encode_nomination(const PodRef& pod, std::string_view node) {
  return to_text(
      {{"metadata", {{"uid", pod.uid}}},
       {"status", {{"nominatedNodeName", node.empty() ? JsonValue() : JsonValue(node)}}}});
}

std::string encode_touch(const PodRef& pod, std::string_view token) {
  return to_text({{"metadata", {{"uid", pod.uid}, {"annotations", {{keys::kTouched, token}}}}}});
}

std::string encode_ungating(const PodRef& pod) {
  const JsonValue gate = {{"name", keys::kAdmissionGate}, {"$patch", "delete"}};
  return to_text({{"metadata", {{"uid", pod.uid}}},
                  {"spec", {{"schedulingGates", JsonValue::array({gate})}}}});
}

std::string encode_eviction(const PodRef& pod) {
  return to_text({{"apiVersion", "policy/v1"},
                  {"kind", "Eviction"},
                  {"metadata", {{"name", pod.name}, {"namespace", pod.ns}}},
                  {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}});
}

std::string encode_node_mark(const NodeMark& mark) {
  const JsonValue value = mark.keeps ? JsonValue("true") : JsonValue();
  const auto [autoscalers, ours] = mark.from == Downscaler::karpenter
                                       ? std::pair(keys::kDoNotDisrupt, keys::kKeptFromKarpenter)
                                       : std::pair(keys::kNoScaleDown, keys::kGangRecovery);
  return to_text({{"metadata", {{"annotations", {{autoscalers, value}, {ours, value}}}}}});
}

std::string encode_mig_reconfigure(const MigReconfigure& change) {
  JsonValue annotations = {{keys::kReconfiguredAt, format_time(change.at)}};
  if (change.change != MigChange()) {
    annotations[keys::kMigChange] = encode_mig_change(change.change);
  }
  return to_text({{"metadata",
                   {{"labels", {{kMigConfigLabel, change.layout}}},
                    {"annotations", std::move(annotations)}}}});
}

std::string encode_utilization_request(const UtilizationRequest& request) {
  return to_text(
      {{"metadata", {{"annotations", {{keys::kUtilizationRequest, format_time(request.at)}}}}}});
}

std::string_view event_namespace(const Event& event) {
  return event.ns.empty() ? std::string_view("default") : event.ns;
}

std::string encode_event(const Event& event, std::string_view instance, Time now) {
  constexpr std::array kKinds = {"Pod", "Node", "ConfigMap"};
  const bool is_about_owner = event.about == Event::About::owner;
  JsonValue regarding = {
      {"apiVersion", is_about_owner ? event.api_version : "v1"},
      {"kind", is_about_owner ? event.kind : kKinds.at(static_cast<std::size_t>(event.about))},
      {"name", event.name},
      {"uid", event.uid}};
  if (!event.ns.empty()) regarding["namespace"] = event.ns;
  std::string prefix(clip(event.name, 50));
  prefix.erase(prefix.find_last_not_of(".-") + 1);
  return to_text(
      {{"apiVersion", "events.k8s.io/v1"},
       {"kind", "Event"},
       {"metadata", {{"generateName", prefix + '-'}}},
       {"eventTime", format_time(now)},
       {"type", event.warning ? "Warning" : "Normal"},
       {"reportingController", "weft"},
       {"reportingInstance", clip(instance, 128)},
       {"action", event.about == Event::About::pod || is_about_owner ? "Scheduling" : "Reading"},
       {"reason", event.reason},
       {"regarding", std::move(regarding)},
       // kubectl prints the note unescaped, and the API server's limit is 1,024 bytes.
       {"note", clip(printable(event.text), 900)}});
}

}  // namespace weft
