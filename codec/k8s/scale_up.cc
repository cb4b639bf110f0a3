#include "codec/k8s/scale_up.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/quantity.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

constexpr std::string_view kDelay = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
constexpr std::string_view kForEver = "876000h";
constexpr std::string_view kConsumes = "autoscaling.x-k8s.io/consume-provisioning-request";
constexpr std::string_view kProvisioningClass = "autoscaling.x-k8s.io/provisioning-class-name";

std::string_view version_of(CapacityApi api) {
  return api == CapacityApi::capacity_buffer ? "autoscaling.x-k8s.io/v1beta1"
                                             : "autoscaling.x-k8s.io/v1";
}

// A merge patch removes a key whose value is null.
JsonValue text_or_null(std::string_view text) {
  return text.empty() ? JsonValue() : JsonValue(text);
}

JsonValue encode_requirements(const std::vector<Requirement>& requirements) {
  constexpr std::array kOperators = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  JsonValue out = JsonValue::array();
  for (const Requirement& each : requirements) {
    out.push_back({{"key", each.key},
                   {"operator", kOperators.at(static_cast<std::size_t>(each.op))},
                   {"values", each.values}});
  }
  return out;
}

// A node must match all the selectors, and a pod can state only one. So their terms are multiplied.
NodeSelector intersect(const NodeRules& rules) {
  constexpr std::size_t kMaxTerms = 64;
  NodeSelector product;
  for (const std::vector<NodeSelector>* selectors : {&rules.required, &rules.volumes}) {
    for (const NodeSelector& selector : *selectors) {
      NodeSelector next;
      for (const NodeTerm& a : product.empty() ? NodeSelector(1) : product) {
        for (NodeTerm b : selector) {
          b.labels.insert(b.labels.end(), a.labels.begin(), a.labels.end());
          b.name.insert(b.name.end(), a.name.begin(), a.name.end());
          if (next.size() < kMaxTerms) next.push_back(std::move(b));
        }
      }
      product = std::move(next);
    }
  }
  return product;
}

JsonValue encode_container(const Request& request) {
  const Resources& wanted = request.resources;
  JsonValue limits = JsonValue::object();
  if (wanted.cpu_milli > 0) limits["cpu"] = format_milli_quantity(wanted.cpu_milli);
  if (wanted.memory_bytes > 0) limits["memory"] = std::to_string(wanted.memory_bytes);
  const std::int64_t gpus = wanted.gpus - (request.claims ? request.claims->least.gpus : 0);
  if (gpus > 0) limits[gpu_resource_of(request.vendor)] = std::to_string(gpus);
  for (const auto& [name, amount] : wanted.others) limits[name] = std::to_string(amount);
  JsonValue container = {{"name", "member"},
                         {"image", "none"},  // No pod is ever made from the template.
                         {"resources", {{"requests", limits}, {"limits", limits}}}};
  for (const HostPort& port : request.ports) {
    container["ports"].push_back(
        {{"containerPort", port.port}, {"hostPort", port.port}, {"protocol", port.protocol}});
  }
  return container;
}

JsonValue encode_pod(const CapacityRequest::PodSet& set) {
  const NodeRules& rules = set.request.rules;
  JsonValue spec = {{"containers", JsonValue::array({encode_container(set.request)})}};
  for (const auto& [key, value] : rules.selector) spec["nodeSelector"][key] = value;
  for (const NodeTerm& term : intersect(rules)) {
    spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        ["nodeSelectorTerms"]
            .push_back({{"matchExpressions", encode_requirements(term.labels)},
                        {"matchFields", encode_requirements(term.name)}});
  }
  for (const Toleration& each : rules.tolerations) {
    spec["tolerations"].push_back({{"key", each.key},
                                   {"effect", each.effect},
                                   {"operator", each.any_value ? "Exists" : "Equal"},
                                   {"value", each.any_value ? "" : each.value}});
  }
  for (int i = 0; const std::string& name : set.claim_templates) {
    spec["resourceClaims"].push_back(
        {{"name", fmt::format("claim-{}", i++)}, {"resourceClaimTemplateName", name}});
  }
  return spec;
}

JsonValue encode_metadata(const CapacityRequest& request, const std::string& name,
                          std::string_view scheduler_name) {
  const JsonValue owner = {{"apiVersion", "v1"},
                           {"kind", "Pod"},
                           {"name", request.owner_name},
                           {"uid", request.owner_uid}};
  return {{"name", name},
          {"namespace", request.ns},
          {"annotations", {{keys::kRequestedBy, scheduler_name}}},
          {"ownerReferences", JsonValue::array({owner})}};
}

}  // namespace

ScaleUpMark decode_scale_up_mark(Json annotations) {
  const bool is_hidden = annotations[keys::kHidden] && annotations[kDelay].text() == kForEver;
  return {is_hidden, annotations[is_hidden ? keys::kHidden : kDelay].string(),
          annotations[kConsumes].string(), annotations[kProvisioningClass].string()};
}

std::string encode_scale_up_mark(const PodRef& pod, const ScaleUpMark& mark) {
  const JsonValue annotations = {
      {keys::kHidden, mark.is_hidden ? JsonValue(mark.own_delay) : JsonValue()},
      {kDelay, text_or_null(mark.is_hidden ? kForEver : mark.own_delay)},
      {kConsumes, text_or_null(mark.request)},
      {kProvisioningClass, text_or_null(mark.provisioning_class)}};
  return to_text({{"metadata", {{"uid", pod.uid}, {"annotations", annotations}}}});
}

std::string capacity_collection(CapacityApi api, std::string_view ns) {
  return fmt::format(
      "/apis/{}/{}{}", version_of(api), ns.empty() ? "" : fmt::format("namespaces/{}/", ns),
      api == CapacityApi::capacity_buffer ? "capacitybuffers" : "provisioningrequests");
}

std::optional<ObservedCapacityRequest> decode_capacity_request(CapacityApi api, Json object,
                                                               std::string_view scheduler_name) {
  using enum ObservedCapacityRequest::State;
  const Json metadata = object["metadata"];
  if (metadata["annotations"][keys::kRequestedBy].text() != scheduler_name ||
      !metadata["name"].text().starts_with(kCapacityRequestPrefix)) {
    return std::nullopt;
  }
  ObservedCapacityRequest out{{api, metadata["namespace"].string(), metadata["name"].string()},
                              metadata["uid"].string()};
  out.pod_sets.resize(std::max<std::size_t>(object["spec"]["podSets"].items().size(), 1));
  for (const Json condition : object["status"]["conditions"].items()) {
    if (condition["status"].text() != "True") continue;
    const std::string_view type = condition["type"].text();
    const bool has_ended =
        type == "Failed" || type == "BookingExpired" || type == "CapacityRevoked";
    out.state = std::max(out.state, has_ended ? failed : accepted);
  }
  return out;
}

std::string encode_capacity_request(const CapacityRequest& request,
                                    std::string_view scheduler_name) {
  const bool is_a_buffer = request.api == CapacityApi::capacity_buffer;
  JsonValue spec;
  for (std::size_t i = 0; i < request.pod_sets.size(); ++i) {
    const JsonValue set = {{"podTemplateRef", {{"name", name_pod_template(request, i)}}},
                           {is_a_buffer ? "replicas" : "count", request.pod_sets[i].count}};
    if (is_a_buffer) {
      spec = set;
    } else {
      spec["provisioningClassName"] = request.provisioning_class;
      spec["podSets"].push_back(set);
    }
  }
  return to_text({{"apiVersion", version_of(request.api)},
                  {"kind", is_a_buffer ? "CapacityBuffer" : "ProvisioningRequest"},
                  {"metadata", encode_metadata(request, request.name, scheduler_name)},
                  {"spec", std::move(spec)}});
}

std::string name_pod_template(const CapacityRequest& request, std::size_t pod_set) {
  return fmt::format("{}-{}", request.name, pod_set);
}

std::string encode_pod_template(const CapacityRequest& request, std::size_t pod_set,
                                std::string_view scheduler_name) {
  return to_text(
      {{"apiVersion", "v1"},
       {"kind", "PodTemplate"},
       {"metadata", encode_metadata(request, name_pod_template(request, pod_set), scheduler_name)},
       {"template", {{"spec", encode_pod(request.pod_sets[pod_set])}}}});
}

}  // namespace weft
