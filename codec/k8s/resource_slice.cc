#include "codec/k8s/resource_slice.h"

#include <algorithm>

#include "base/errors.h"
#include "codec/k8s/fields.h"

namespace weft {
namespace {

std::optional<dra::Attribute> decode_attribute(Json value) {
  if (value["string"]) return value["string"].string();
  if (value["int"]) return value["int"].integer();
  if (value["bool"]) return value["bool"].flag();
  if (auto version = dra::Version::parse(value["version"].text())) return *std::move(version);
  return std::nullopt;
}

std::optional<std::int64_t> decode_optional_amount(Json quantity) {
  return quantity ? std::optional(decode_thousandths(quantity)) : std::nullopt;
}

dra::Capacity decode_capacity(Json capacity) {
  const Json policy = capacity["requestPolicy"];
  dra::Capacity out{.value = decode_thousandths(capacity["value"]),
                    .by_default = decode_optional_amount(policy["default"]),
                    .min = decode_optional_amount(policy["validRange"]["min"]),
                    .max = decode_optional_amount(policy["validRange"]["max"]),
                    .step = decode_thousandths(policy["validRange"]["step"])};
  for (const Json each : policy["validValues"].items()) {
    out.valid_values.push_back(decode_thousandths(each));
  }
  std::ranges::sort(out.valid_values);
  return out;
}

dra::Amounts decode_counters(Json counters) {
  dra::Amounts amounts;
  for (const auto& [name, counter] : counters.members()) {
    amounts.emplace(name, decode_thousandths(counter["value"]));
  }
  return amounts;
}

dra::DeviceTaint decode_device_taint(Json taint) {
  return {taint["key"].string(), taint["value"].string(), taint["effect"].string()};
}

dra::Device decode_device(Json device, const std::string& driver,
                          std::string_view unknown_in_slice) {
  dra::Device out{.driver = driver,
                  .name = device["name"].string(),
                  .is_shareable = device["allowMultipleAllocations"].flag(),
                  .binding_conditions = device["bindingConditions"].strings(),
                  .binding_failure_conditions = device["bindingFailureConditions"].strings(),
                  .unknown_field = std::string(unknown_in_slice)};
  const auto note = [&](std::string_view field) {
    if (out.unknown_field.empty()) out.unknown_field = field;
  };
  note(find_unknown_field(
      device, {"name", "attributes", "capacity", "consumesCounters", "nodeName", "nodeSelector",
               "allNodes", "taints", "bindsToNode", "bindingConditions", "bindingFailureConditions",
               "allowMultipleAllocations"}));
  for (const auto& [name, value] : device["attributes"].members()) {
    if (auto attribute = decode_attribute(value)) {
      out.attributes[dra::qualify(driver, name)] = *std::move(attribute);
    } else {
      note("attributes." + std::string(name));
    }
  }
  for (const auto& [name, capacity] : device["capacity"].members()) {
    note(find_unknown_field(capacity, {"value", "requestPolicy"}));
    note(find_unknown_field(capacity["requestPolicy"], {"default", "validValues", "validRange"}));
    out.capacities.emplace(name, decode_capacity(capacity));
  }
  for (const Json each : device["consumesCounters"].items()) {
    note(find_unknown_field(each, {"counterSet", "counters"}));
    for (const auto& [name, amount] : decode_counters(each["counters"])) {
      std::int64_t& sum = out.counters[each["counterSet"].string()][name];
      sum = std::min(sum + amount, kMaxThousandths);
    }
  }
  for (const Json taint : device["taints"].items()) {
    out.taints.push_back(decode_device_taint(taint));
  }
  return out;
}

}  // namespace

dra::ResourceSlice decode_resource_slice(Json slice, dra::DeviceInterner& interner) {
  const Json spec = slice["spec"];
  dra::ResourceSlice out{.uid = slice["metadata"]["uid"].string(),
                         .name = slice["metadata"]["name"].string(),
                         .driver = spec["driver"].string(),
                         .pool = spec["pool"]["name"].string(),
                         .generation = spec["pool"]["generation"].integer(),
                         .slices_in_pool = spec["pool"]["resourceSliceCount"].integer(1)};
  const std::string_view unknown =
      find_unknown_field(spec, {"driver", "pool", "nodeName", "nodeSelector", "allNodes", "devices",
                                "perDeviceNodeSelection", "sharedCounters"});
  for (const Json device : spec["devices"].items()) {
    const Json node = spec["nodeName"] ? spec["nodeName"] : device["nodeName"];
    out.devices.push_back(in_context(device["name"].text(), [&] {
      return interner.publish(decode_device(device, out.driver, unknown), node.string());
    }));
  }
  for (const Json set : spec["sharedCounters"].items()) {
    out.counter_sets[set["name"].string()] = decode_counters(set["counters"]);
  }
  return out;
}

dra::DeviceTaintRule decode_taint_rule(Json rule) {
  dra::DeviceTaintRule out{.uid = rule["metadata"]["uid"].string(),
                           .taint = decode_device_taint(rule["spec"]["taint"])};
  if (const Json selector = rule["spec"]["deviceSelector"]) {
    out.selector = {selector["driver"].string(), selector["pool"].string(),
                    selector["device"].string()};
    out.class_name = selector["deviceClassName"].string();
    for (const Json each : selector["selectors"].items()) {
      try {
        out.selectors.emplace_back(each["cel"]["expression"].text());
      } catch (const BadInput&) {
        continue;  // Without the selector, the rule taints more devices than it says, never fewer.
      }
    }
  }
  return out;
}

}  // namespace weft
