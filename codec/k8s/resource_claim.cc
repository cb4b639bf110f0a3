#include "codec/k8s/resource_claim.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

// No node has so many devices, and sums of such counts cannot overflow.
constexpr std::int64_t kMaxDeviceCount = 1024;

// Reads the parts of a claim or a class, and keeps the first reason to leave it to kube-scheduler.
class SpecReader {
 public:
  std::string take_delegation() && { return std::move(delegation_); }

  void check_fields(Json object, std::initializer_list<std::string_view> known) {
    const std::string_view unknown = find_unknown_field(object, known);
    if (!unknown.empty()) delegate(fmt::format("weft does not know the field {}", quote(unknown)));
  }

  void delegate(std::string why) {
    if (delegation_.empty()) delegation_ = std::move(why);
  }

  std::vector<dra::Selector> read_selectors(Json list, const std::string& owner) {
    std::vector<dra::Selector> selectors;
    for (int number = 1; const Json each : list.items()) {
      check_fields(each, {"cel"});
      try {
        selectors.emplace_back(each["cel"]["expression"].text());
      } catch (const BadInput& error) {
        delegate(fmt::format("selector {}{}: {}", number, owner, error.what()));
      }
      ++number;
    }
    return selectors;
  }

  std::vector<dra::DeviceConfig> read_configs(Json list) {
    std::vector<dra::DeviceConfig> configs;
    for (const Json each : list.items()) {
      check_fields(each, {"requests", "opaque"});
      if (each["opaque"]) configs.push_back({each["requests"].strings(), each["opaque"].dump()});
    }
    return configs;
  }

  // It is empty for a request that takes nothing.
  std::vector<dra::DeviceRequest> read_alternatives(Json request) {
    check_fields(request, {"name", "exactly", "firstAvailable"});
    const std::string name = request["name"].string();
    if (request["exactly"]["adminAccess"].flag()) {
      delegate("it asks for admin access");
      return {};
    }
    std::vector<dra::DeviceRequest> alternatives;
    if (request["exactly"]) alternatives.push_back(read_request(request["exactly"], name));
    for (const Json each : request["firstAvailable"].items()) {
      alternatives.push_back(read_request(each, name + '/' + each["name"].string()));
    }
    if (alternatives.empty()) delegate(fmt::format("request {} asks for nothing", quote(name)));
    return alternatives;
  }

  std::optional<dra::Constraint> read_constraint(Json constraint) {
    check_fields(constraint, {"requests", "matchAttribute", "distinctAttribute"});
    const Json distinct = constraint["distinctAttribute"];
    const Json attribute = distinct ? distinct : constraint["matchAttribute"];
    if (attribute) {
      return {{attribute.string(), constraint["requests"].strings(), static_cast<bool>(distinct)}};
    }
    delegate("a constraint names no attribute");
    return std::nullopt;
  }

 private:
  dra::DeviceRequest read_request(Json request, const std::string& name) {
    check_fields(request, {"name", "deviceClassName", "selectors", "allocationMode", "count",
                           "adminAccess", "tolerations", "capacity"});
    check_fields(request["capacity"], {"requests"});
    const std::string_view mode = request["allocationMode"].text();
    if (!mode.empty() && mode != "All" && mode != "ExactCount") {
      delegate(fmt::format("weft does not know the allocationMode {}", quote(mode)));
    }
    dra::DeviceRequest out{
        .name = name,
        .class_name = request["deviceClassName"].string(),
        .selectors = read_selectors(request["selectors"], " of request " + quote(name)),
        .count = static_cast<int>(
            std::clamp<std::int64_t>(request["count"].integer(1), 1, kMaxDeviceCount)),
        .wants_all = !mode.empty() && mode != "ExactCount"};
    for (const auto& [capacity, amount] : request["capacity"]["requests"].members()) {
      out.capacity.emplace(capacity, decode_thousandths(amount));
    }
    for (const Json each : request["tolerations"].items()) {
      const std::string_view op = each["operator"].text();
      if (!op.empty() && op != "Equal" && op != "Exists") {
        delegate(fmt::format("weft does not know the operator {}", quote(op)));
      }
      out.tolerations.push_back({each["key"].string(), each["effect"].string(),
                                 each["value"].string(), !op.empty() && op != "Equal"});
    }
    if (!out.tolerations.empty()) out.tolerations_json = request["tolerations"].dump();
    return out;
  }

  std::string delegation_;
};

dra::ClaimSpec decode_claim_spec(Json spec) {
  const Json devices = spec["devices"];
  SpecReader reader;
  reader.check_fields(spec, {"devices"});
  reader.check_fields(devices, {"requests", "constraints", "config"});
  dra::ClaimSpec out{.configs = reader.read_configs(devices["config"])};
  for (const Json request : devices["requests"].items()) {
    auto alternatives = reader.read_alternatives(request);
    if (!alternatives.empty()) out.requests.push_back(std::move(alternatives));
  }
  for (const Json each : devices["constraints"].items()) {
    if (auto constraint = reader.read_constraint(each)) out.constraints.push_back(*constraint);
  }
  if (out.requests.empty()) reader.delegate("it requests no device");
  out.delegation = std::move(reader).take_delegation();
  return out;
}

// Drivers name a node's pool after the node, which has to do if the selector names none.
std::string find_node_of(const ResourceClaim& claim) {
  if (claim.nodes && claim.nodes->size() == 1) {
    for (const Requirement& each : claim.nodes->front().name) {
      if (each.op == Requirement::Operator::in && each.values.size() == 1) return each.values[0];
    }
  }
  return claim.devices.empty() ? "" : claim.devices.front().id.pool;
}

void decode_allocation(Json allocation, ResourceClaim& out) {
  out.is_allocated = static_cast<bool>(allocation);
  for (const Json each : allocation["devices"]["results"].items()) {
    if (each["adminAccess"].flag()) continue;
    dra::DeviceResult& result = out.devices.emplace_back(dra::DeviceResult{
        .id = {each["driver"].string(), each["pool"].string(), each["device"].string()},
        .request = each["request"].string(),
        .is_share = static_cast<bool>(each["shareID"]),
        .share_id = each["shareID"].string()});
    for (const auto& [name, amount] : each["consumedCapacity"].members()) {
      result.consumed.emplace(name, decode_thousandths(amount));
    }
  }
  if (const Json nodes = allocation["nodeSelector"]) out.nodes = decode_node_selector(nodes);
  out.node = find_node_of(out);
}

}  // namespace

ResourceClaim decode_resource_claim(Json claim, std::string_view scheduler_name) {
  const Json metadata = claim["metadata"];
  ResourceClaim out{
      .uid = metadata["uid"].string(),
      .ns = metadata["namespace"].string(),
      .name = metadata["name"].string(),
      .version = parse_integer(metadata["resourceVersion"].text()).value_or(0),
      .spec = decode_claim_spec(claim["spec"]),
      .finalizers = metadata["finalizers"].strings(),
      .is_marked = metadata["annotations"][keys::kAllocatedBy].text() == scheduler_name,
      .is_deleted = static_cast<bool>(metadata["deletionTimestamp"])};
  decode_allocation(claim["status"]["allocation"], out);
  for (const Json consumer : claim["status"]["reservedFor"].items()) {
    out.consumers.push_back(consumer["uid"].string());
  }
  return out;
}

ClaimTemplate decode_claim_template(Json claim_template) {
  const Json metadata = claim_template["metadata"];
  return {metadata["uid"].string(), metadata["namespace"].string(), metadata["name"].string(),
          decode_claim_spec(claim_template["spec"]["spec"])};
}

dra::DeviceClass decode_device_class(Json device_class) {
  const Json metadata = device_class["metadata"];
  const Json spec = device_class["spec"];
  SpecReader reader;
  reader.check_fields(spec, {"selectors", "config", "extendedResourceName"});
  dra::DeviceClass out{.uid = metadata["uid"].string(),
                       .name = metadata["name"].string(),
                       .selectors = reader.read_selectors(spec["selectors"], ""),
                       .configs = reader.read_configs(spec["config"]),
                       .extended_resource = spec["extendedResourceName"].string()};
  if (const Json created = metadata["creationTimestamp"]) out.created = parse_time(created.text());
  out.delegation = std::move(reader).take_delegation();
  return out;
}

}  // namespace weft
