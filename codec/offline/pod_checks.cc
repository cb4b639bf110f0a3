#include "codec/offline/pod_checks.h"

#include <algorithm>

#include "base/errors.h"
#include "base/quantity.h"
#include "base/text.h"
#include "codec/k8s/fields.h"

namespace weft {
namespace {

// Rejects resources that the API server would reject, and that weft would otherwise misread as a
// smaller or larger request.
void check_resources(Json resources) {
  for (const auto& [list, amounts] : resources.members()) {
    if (list == "claims") continue;
    if (list != "limits" && list != "requests") {
      throw BadInput("resources: {} is not limits, requests or claims", quote(list));
    }
    for (const auto& [name, amount] : amounts.members()) {
      in_context(fmt::format("resources.{}: {}", list, quote(name)),
                 [&, &name = name, &amount = amount] {
                   if (!amount) throw BadInput("it has no amount");
                   const std::int64_t thousandths = parse_milli_quantity(quantity_text(amount));
                   if (thousandths < 0) throw BadInput("it is negative");
                   if (name.find('/') != std::string_view::npos && thousandths % 1000 != 0 &&
                       thousandths < 1'000'000) {
                     throw BadInput("it is not a whole number");
                   }
                 });
    }
  }
}

void check_annotations(Json annotations) {
  constexpr std::size_t kMaxBytes = 256U << 10;
  std::size_t bytes = 0;
  for (const auto& [key, value] : annotations.members()) bytes += key.size() + value.text().size();
  if (bytes > kMaxBytes) {
    throw BadInput("a pod's annotations are over Kubernetes' limit of {} KiB", kMaxBytes >> 10);
  }
}

std::size_t count_values(const std::vector<Requirement>& requirements) {
  std::size_t count = 1;
  for (const Requirement& each : requirements) count += 1 + each.values.size();
  return count;
}

std::size_t count_rules(const Request& request) {
  const NodeRules& rules = request.rules;
  std::size_t count = request.resources.others.size() + request.ports.size() +
                      rules.selector.size() + rules.tolerations.size();
  const auto add = [&](const NodeTerm& term) {
    count += count_values(term.labels) + count_values(term.name);
  };
  for (const NodeSelector& selector : rules.required) std::ranges::for_each(selector, add);
  for (const NodeSelector& selector : rules.volumes) std::ranges::for_each(selector, add);
  for (const Preference& preference : rules.preferred) add(preference.term);
  return count;
}

}  // namespace

void check_pod_template(Json pod) {
  const Json spec = pod["spec"];
  if (spec["containers"].items().empty()) throw BadInput("its pods have no spec.containers");
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json container : spec[list].items()) check_resources(container["resources"]);
  }
  check_annotations(pod["metadata"]["annotations"]);
}

std::size_t count_labels_and_rules(const PodSpec& pod) {
  std::size_t count = pod.membership.labels.size() + count_rules(pod.request);
  const auto add = [&](const auto& rules) {
    for (const auto& rule : rules) {
      count += 1 + rule.pods.namespaces.size();
      if (rule.pods.labels) count += count_values(*rule.pods.labels);
      if (rule.pods.namespace_labels) count += count_values(*rule.pods.namespace_labels);
    }
  };
  add(pod.pod_rules->affinity);
  add(pod.pod_rules->anti_affinity);
  add(pod.pod_rules->preferred);
  add(pod.pod_rules->spread);
  for (const FutureMembers& later : *pod.membership.later) count += 1 + count_rules(later.request);
  return count;
}

}  // namespace weft
