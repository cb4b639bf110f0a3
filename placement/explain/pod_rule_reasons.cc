#include "placement/explain/pod_rule_reasons.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

constexpr std::size_t kLongestSelector = 120;

// In the syntax of `kubectl --selector`.
std::string format_requirement(const Requirement& requirement) {
  using enum Requirement::Operator;
  const auto& [key, op, values] = requirement;
  if (op == exists) return key;
  if (op == does_not_exist) return '!' + key;
  if (values.size() == 1) return key + (op == in ? "=" : "!=") + values.front();
  return fmt::format("{} {} ({})", key, op == in ? "in" : "notin", join(values, ","));
}

std::string describe_pods(const PodQuery& query) {
  std::vector<std::string> parts;
  for (const PodSelector& pods : query.matching) {
    if (!pods.labels) return "no pod (it has no labelSelector)";
    for (const Requirement& each : *pods.labels) {
      std::string part = format_requirement(each);
      if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
    }
  }
  return parts.empty() ? "any pod" : printable(clip(join(parts, ","), kLongestSelector));
}

}  // namespace

// Another pod's selector is left out, since that pod may be in another namespace.
std::string name_rule(const PodFilter::Rule& rule) {
  using enum PodFilter::Rule::Kind;
  const PodQuery& query = rule.counts->query();
  const std::string key = printable(query.topology_key);
  switch (rule.kind) {
    case affinity: return fmt::format("its pod affinity to {} by {}", describe_pods(query), key);
    case anti_affinity:
      return fmt::format("its pod anti-affinity to {} by {}", describe_pods(query), key);
    case others_anti_affinity: return "another pod's anti-affinity by " + key;
    case spread: break;
  }
  return fmt::format("its topology spread constraint on {} by {} (maxSkew {}{})",
                     describe_pods(query), key, rule.max_skew,
                     rule.min_domains > 1 ? fmt::format(", minDomains {}", rule.min_domains) : "");
}

std::string describe_broken_rule(const PodFilter::Rule& rule, bool has_label) {
  using enum PodFilter::Rule::Kind;
  if (!has_label) return "no label for " + name_rule(rule);
  switch (rule.kind) {
    case affinity: return "no pod that meets " + name_rule(rule);
    case anti_affinity:
    case others_anti_affinity: return "a conflict with " + name_rule(rule);
    case spread: break;
  }
  return "too many pods for " + name_rule(rule);
}

}  // namespace weft
