#include "codec/k8s/fields.h"

#include <algorithm>

#include "base/quantity.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

std::int64_t bounded(std::int64_t amount) {
  return std::clamp<std::int64_t>(amount, 0, kMaxAmount);
}

Requirement decode_requirement(Json requirement) {
  using enum Requirement::Operator;
  static const std::map<std::string_view, Requirement::Operator> operators = {
      {"In", in},      {"NotIn", not_in}, {"Exists", exists}, {"DoesNotExist", does_not_exist},
      {"Gt", greater}, {"Lt", less}};
  const auto known = operators.find(requirement["operator"].text());
  // As in kube-scheduler, an unknown operator matches nothing.
  if (known == operators.end()) return {.key = requirement["key"].string(), .op = in};
  return {requirement["key"].string(), known->second, requirement["values"].strings()};
}

}  // namespace

std::string quantity_text(Json quantity) {
  return quantity.is_text() ? quantity.string() : quantity.dump();
}

Labels decode_labels(Json labels) {
  Labels out;
  for (const auto& [key, value] : labels.members()) out.emplace(key, value.text());
  return out;
}

std::int64_t decode_amount(Json quantity) {
  return quantity ? bounded(parse_quantity(quantity_text(quantity))) : 0;
}

Resources decode_resources(Json list, GpuVendor vendor) {
  const std::string_view gpu_name = vendor == GpuVendor::amd ? keys::kAmdGpu : keys::kNvidiaGpu;
  Resources out;
  for (const auto& [name, quantity] : list.members()) {
    if (name == "cpu") {
      out.cpu_milli = bounded(parse_milli_quantity(quantity_text(quantity)));
    } else if (name == "memory") {
      out.memory_bytes = decode_amount(quantity);
    } else if (name == "pods") {
      out.pods = decode_amount(quantity);
    } else if (name == gpu_name) {
      out.gpus = decode_amount(quantity);
    } else if (const std::int64_t amount = decode_amount(quantity); amount > 0) {
      out.others.emplace(name, amount);
    }
  }
  return out;
}

std::int64_t decode_thousandths(Json quantity) {
  if (!quantity) return 0;
  return std::clamp<std::int64_t>(parse_milli_quantity(quantity_text(quantity)), 0,
                                  kMaxThousandths);
}

std::string_view find_unknown_field(Json object, std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : object.members()) {
    if (value && std::ranges::count(known, name) == 0) return name;
  }
  return {};
}

std::vector<Requirement> decode_label_selector(Json selector) {
  std::vector<Requirement> all;
  for (const auto& [key, value] : selector["matchLabels"].members()) {
    all.push_back({std::string(key), Requirement::Operator::in, {value.string()}});
  }
  for (const Json each : selector["matchExpressions"].items()) {
    all.push_back(decode_requirement(each));
  }
  return all;
}

NodeTerm decode_node_term(Json term) {
  NodeTerm out;
  for (const Json each : term["matchExpressions"].items()) {
    out.labels.push_back(decode_requirement(each));
  }
  for (const Json each : term["matchFields"].items()) out.name.push_back(decode_requirement(each));
  return out;
}

NodeSelector decode_node_selector(Json selector) {
  NodeSelector out;
  for (const Json term : selector["nodeSelectorTerms"].items()) {
    out.push_back(decode_node_term(term));
  }
  return out;
}

}  // namespace weft
