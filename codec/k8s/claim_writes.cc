#include "codec/k8s/claim_writes.h"

#include "base/json_writer.h"
#include "base/quantity.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

JsonValue begin_patch(const ClaimWrite& write) {
  return {
      {"metadata", {{"uid", write.ref.uid}, {"resourceVersion", std::to_string(write.version)}}}};
}

JsonValue encode_result(const ClaimWrite::Allocate::Device& device,
                        const std::function<std::string()>& make_uuid) {
  const dra::DeviceResult& result = device.result;
  JsonValue out = {{"request", result.request},
                   {"driver", result.id.driver},
                   {"pool", result.id.pool},
                   {"device", result.id.name}};
  if (result.is_share) out["shareID"] = make_uuid();
  for (const auto& [name, amount] : result.consumed) {
    out["consumedCapacity"][name] = format_milli_quantity(amount);
  }
  if (!device.tolerations_json.empty()) {
    out["tolerations"] = JsonValue::parse(device.tolerations_json);
  }
  if (!device.device->binding_conditions.empty()) {
    out["bindingConditions"] = device.device->binding_conditions;
    out["bindingFailureConditions"] = device.device->binding_failure_conditions;
  }
  return out;
}

JsonValue encode_config(const dra::DeviceConfig& config) {
  JsonValue out = {{"source", config.is_from_class ? "FromClass" : "FromClaim"},
                   {"opaque", JsonValue::parse(config.opaque_json)}};
  if (!config.requests.empty()) out["requests"] = config.requests;
  return out;
}

}  // namespace

std::string encode_claim_mark(const ClaimWrite& write, const ClaimWrite::Mark& mark,
                              std::string_view scheduler_name) {
  JsonValue patch = begin_patch(write);
  patch["metadata"]["finalizers"] = mark.finalizers;
  patch["metadata"]["annotations"][keys::kAllocatedBy] =
      mark.is_marked ? JsonValue(scheduler_name) : JsonValue();
  return to_text(patch);
}

std::string encode_claim_allocation(const ClaimWrite& write, const ClaimWrite::Allocate& allocation,
                                    const std::function<std::string()>& make_uuid, Time now) {
  // kube-scheduler fills in a missing time when another pod joins the claim, and the API server
  // refuses that change. A server that does not know the field drops it.
  JsonValue out = {{"allocationTimestamp", format_seconds(now)}};
  for (const ClaimWrite::Allocate::Device& each : allocation.devices) {
    out["devices"]["results"].push_back(encode_result(each, make_uuid));
  }
  for (const dra::DeviceConfig& config : allocation.configs) {
    out["devices"]["config"].push_back(encode_config(config));
  }
  JsonValue term;
  term["matchFields"].push_back({{"key", "metadata.name"},
                                 {"operator", "In"},
                                 {"values", JsonValue::array({allocation.node})}});
  out["nodeSelector"]["nodeSelectorTerms"].push_back(std::move(term));

  JsonValue patch = begin_patch(write);
  patch["status"]["allocation"] = std::move(out);
  patch["status"]["reservedFor"].push_back(
      {{"resource", "pods"}, {"name", allocation.pod.name}, {"uid", allocation.pod.uid}});
  return to_text(patch);
}

std::string encode_claim_deallocation(const ClaimWrite& write) {
  JsonValue patch = begin_patch(write);
  patch["status"] = {{"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}};
  return to_text(patch);
}

}  // namespace weft
