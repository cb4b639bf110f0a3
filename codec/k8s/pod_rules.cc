#include "codec/k8s/pod_rules.h"

#include <algorithm>
#include <limits>

#include "codec/k8s/fields.h"

namespace weft {
namespace {

constexpr std::string_view kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferredTerms = "preferredDuringSchedulingIgnoredDuringExecution";

std::optional<LabelSelector> decode_optional_selector(Json selector) {
  return selector ? std::optional(decode_label_selector(selector)) : std::nullopt;
}

int decode_positive(Json number, int most = std::numeric_limits<int>::max()) {
  return static_cast<int>(std::clamp<std::int64_t>(number.integer(1), 1, most));
}

// Compares each of `keys` with the pod's own value. A key that the pod lacks is ignored.
void add_label_keys(PodSelector& pods, Json keys, Requirement::Operator op, Json metadata) {
  if (!pods.labels) return;
  for (const std::string& key : keys.strings()) {
    const Json value = metadata["labels"][key];
    if (!value) continue;
    Requirement requirement{key, op, {value.string()}};
    if (std::ranges::count(*pods.labels, requirement) == 0) {
      pods.labels->push_back(std::move(requirement));
    }
  }
}

AffinityTerm decode_affinity_term(Json term, Json metadata) {
  PodSelector pods{decode_optional_selector(term["labelSelector"]), term["namespaces"].strings(),
                   decode_optional_selector(term["namespaceSelector"])};
  if (pods.namespaces.empty() && !pods.namespace_labels) {
    pods.namespaces = {metadata["namespace"].string()};
  }
  // The API server merges these keys into the selector once, when it creates the pod. So only a
  // manifest still needs that, and a later change of the pod's labels has no effect.
  if (!metadata["resourceVersion"]) {
    add_label_keys(pods, term["matchLabelKeys"], Requirement::Operator::in, metadata);
    add_label_keys(pods, term["mismatchLabelKeys"], Requirement::Operator::not_in, metadata);
  }
  return {std::move(pods), term["topologyKey"].string()};
}

SpreadConstraint decode_spread_constraint(Json constraint, Json metadata) {
  PodSelector pods{decode_optional_selector(constraint["labelSelector"]),
                   {metadata["namespace"].string()}};
  add_label_keys(pods, constraint["matchLabelKeys"], Requirement::Operator::in, metadata);
  return {.pods = std::move(pods),
          .topology_key = constraint["topologyKey"].string(),
          .max_skew = decode_positive(constraint["maxSkew"]),
          .min_domains = decode_positive(constraint["minDomains"]),
          .is_required = constraint["whenUnsatisfiable"].text() != "ScheduleAnyway",
          .honors_node_affinity = constraint["nodeAffinityPolicy"].text() != "Ignore",
          .honors_taints = constraint["nodeTaintsPolicy"].text() == "Honor"};
}

}  // namespace

PodRules decode_pod_rules(Json pod) {
  const Json metadata = pod["metadata"];
  PodRules rules;
  const auto decode_terms = [&](Json terms, std::vector<AffinityTerm>& required, int sign) {
    for (const Json term : terms[kRequiredTerms].items()) {
      required.push_back(decode_affinity_term(term, metadata));
    }
    for (const Json term : terms[kPreferredTerms].items()) {
      rules.preferred.push_back(decode_affinity_term(term["podAffinityTerm"], metadata));
      rules.preferred.back().weight = sign * decode_positive(term["weight"], 100);
    }
  };
  const Json affinity = pod["spec"]["affinity"];
  decode_terms(affinity["podAffinity"], rules.affinity, 1);
  decode_terms(affinity["podAntiAffinity"], rules.anti_affinity, -1);
  for (const Json constraint : pod["spec"]["topologySpreadConstraints"].items()) {
    rules.spread.push_back(decode_spread_constraint(constraint, metadata));
  }
  return rules;
}

}  // namespace weft
