#include "placement/model/rules.h"

#include <algorithm>

#include "base/text.h"

namespace weft {

bool has_all(const Labels& labels, const Labels& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& each) {
    const auto found = labels.find(each.first);
    return found != labels.end() && found->second == each.second;
  });
}

bool Requirement::matches(const Labels& labels) const {
  const auto found = labels.find(key);
  return accepts(found == labels.end() ? nullptr : &found->second);
}

bool Requirement::accepts(const std::string* value) const {
  const bool listed = value != nullptr && std::ranges::find(values, *value) != values.end();
  switch (op) {
    case Operator::in: return listed;
    case Operator::not_in: return !listed;
    case Operator::exists: return value != nullptr;
    case Operator::does_not_exist: return value == nullptr;
    case Operator::greater:
    case Operator::less: break;
  }
  if (value == nullptr || values.size() != 1) return false;
  const auto have = parse_integer(*value);
  const auto bound = parse_integer(values.front());
  return have && bound && (op == Operator::greater ? *have > *bound : *have < *bound);
}

bool NodeTerm::matches(const std::string& node_name, const Labels& node_labels) const {
  return !(labels.empty() && name.empty()) &&
         std::ranges::all_of(labels, [&](const auto& each) { return each.matches(node_labels); }) &&
         std::ranges::all_of(name, [&](const auto& each) { return each.accepts(&node_name); });
}

bool HostPort::collides_with(const HostPort& other) const {
  return port == other.port && protocol == other.protocol &&
         (address.empty() || other.address.empty() || address == other.address);
}

bool NodeRules::selects(const std::string& node_name, const Labels& node_labels) const {
  const auto holds = [&](const NodeTerm& term) { return term.matches(node_name, node_labels); };
  const auto has_a_match = [&](const NodeSelector& terms) {
    return std::ranges::any_of(terms, holds);
  };
  return has_all(node_labels, selector) && std::ranges::all_of(required, has_a_match) &&
         std::ranges::all_of(volumes, has_a_match);
}

bool Toleration::tolerates(const Taint& taint) const {
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (any_value || value == taint.value);
}

bool NodeRules::tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations,
                             [&](const Toleration& each) { return each.tolerates(taint); });
}

int NodeRules::unmet_preferences(const std::string& node_name, const Labels& node_labels) const {
  int unmet = 0;
  for (const Preference& each : preferred) {
    if (!each.term.matches(node_name, node_labels)) unmet += each.weight;
  }
  return unmet;
}

}  // namespace weft
