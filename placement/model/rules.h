// Kubernetes' rules for which nodes a pod may use, with Kubernetes' meaning.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "topology/levels.h"

namespace weft {

bool has_all(const Labels& labels, const Labels& wanted);

struct Requirement {
  enum class Operator : std::uint8_t { in, not_in, exists, does_not_exist, greater, less };

  std::string key;
  Operator op = Operator::in;
  std::vector<std::string> values;

  bool matches(const Labels& labels) const;
  // `value` is null where the key is absent.
  bool accepts(const std::string* value) const;

  auto operator<=>(const Requirement&) const = default;
};

// A node selector term. All of its requirements must match. An empty term matches no node.
struct NodeTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> name;

  bool matches(const std::string& node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeTerm&) const = default;
};

// A node matches the selector if it matches any of the terms.
using NodeSelector = std::vector<NodeTerm>;

struct Preference {
  int weight = 1;
  NodeTerm term;

  auto operator<=>(const Preference&) const = default;
};

inline bool is_condition_taint(std::string_view key) {
  return key.starts_with("node.kubernetes.io/");
}

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool is_soft() const { return effect == "PreferNoSchedule"; }
  // Whether it keeps the node for some pods, rather than reports a passing condition of the node.
  bool dedicates_node() const { return !is_soft() && !is_condition_taint(key); }
  bool operator==(const Taint&) const = default;
};

// The taint that represents a cordoned node.
inline constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";

struct Toleration {
  std::string key;     // If empty, every key is tolerated.
  std::string effect;  // If empty, every effect is tolerated.
  std::string value;
  bool any_value = false;

  bool tolerates(const Taint& taint) const;
  auto operator<=>(const Toleration&) const = default;
};

struct HostPort {
  int port = 0;
  std::string protocol = "TCP";
  std::string address;  // Empty means every address.

  bool collides_with(const HostPort& other) const;
  auto operator<=>(const HostPort&) const = default;
};

struct NodeRules {
  Labels selector;
  // The pod's required node affinity, and that of each ResourceClaim that is allocated for good.
  std::vector<NodeSelector> required;
  std::vector<NodeSelector> volumes;  // The node affinity of each bound volume.
  std::vector<Preference> preferred;
  std::vector<Toleration> tolerations;

  bool selects(const std::string& node_name, const Labels& node_labels) const;
  bool tolerates(const Taint& taint) const;
  // The summed weights of the preferences that the node does not meet.
  int unmet_preferences(const std::string& node_name, const Labels& node_labels) const;

  auto operator<=>(const NodeRules&) const = default;
};

}  // namespace weft
