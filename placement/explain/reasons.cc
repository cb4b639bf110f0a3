#include "placement/explain/reasons.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/quantity.h"
#include "base/text.h"
#include "placement/explain/claim_reasons.h"
#include "placement/explain/pod_rule_reasons.h"
#include "placement/search/fit.h"

namespace weft {
namespace {

constexpr const char* kOtherVendor = "GPUs of another vendor";
constexpr const char* kOnlyDra = "GPUs that only ResourceClaims can get";

// Formats `amounts`, listing only the resources that `wanted` requests.
std::string describe(const Resources& amounts, const Resources& wanted) {
  std::vector<std::string> parts;
  if (wanted.gpu_parts > 0) {
    parts.push_back(
        fmt::format("{:.3g} GPUs", static_cast<double>(amounts.gpus) + to_gpus(amounts.gpu_parts)));
  } else if (wanted.gpus > 0 || wanted.others.empty()) {
    parts.push_back(count_of(amounts.gpus, "GPU"));
  }
  if (wanted.cpu_milli > 0) {
    parts.push_back(fmt::format("{:.10g} CPU", static_cast<double>(amounts.cpu_milli) / 1000));
  }
  if (wanted.memory_bytes > 0) parts.push_back(format_bytes(amounts.memory_bytes) + " of memory");
  for (const auto& [name, amount] : wanted.others) {
    parts.push_back(fmt::format("{} of {}", amounts.other(name), name));
  }
  return join(parts, ", ");
}

std::string describe_wiring(const Node& node, const Request& request) {
  const bool unknown = node.topology == Topology::alike(node.topology.gpus.size());
  if (unknown) return "no known topology to meet require-locality";
  if (node.topology.mode == AgentMode::discover && !node.sharing.dra_only) {
    return "the stock device plugin, whose choice of GPUs may not meet require-locality";
  }
  return fmt::format("free GPUs that do not meet require-locality={}",
                     request.locality.to_string());
}

std::string describe_lack(const Node& node, const Request& request) {
  for (const auto& [name, amount] : request.resources.others) {
    if (amount <= node.size.other(name) - node.usage.resources().other(name)) continue;
    const bool needs_the_agent =
        (name == kGpuPercent || name == kGpuMemoryGib) && !node.sharing.shares;
    return needs_the_agent ? "no GPU shares, which `weft agent --mode allocate` offers"
                           : "too little free " + name;
  }
  return "too little of another resource";
}

// These two return a phrase that completes "3 nodes with ...".
std::string describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::outside_pool: return "labels outside weft's nodeSelector setting";
    case Obstacle::not_selected:
      return "labels that do not match the pod's selector, affinity or volumes";
    case Obstacle::isolation:
      return "shared GPUs, which give less isolation than weft.scheduler/isolation requires";
    case Obstacle::no_such_devices: return "no devices that meet its ResourceClaims";
    case Obstacle::devices: return "too few free devices for its ResourceClaims";
    case Obstacle::mig_reconfiguring: return "a MIG reconfiguration in progress";
    case Obstacle::slices: return "no GPU with enough free capacity for its slice or share";
    case Obstacle::spot: return "spot capacity, which the pod never uses";
    case Obstacle::cordon: return "a cordon";
    case Obstacle::taint: return "a taint that the pod does not tolerate";
    case Obstacle::gpus: return "too few free GPUs";
    case Obstacle::cpu: return "too little free CPU";
    case Obstacle::memory: return "too little free memory";
    case Obstacle::pod_count: return "too many pods";
    case Obstacle::other_resource: return "too little of another resource";
    case Obstacle::host_port: return "its host port in use";
    case Obstacle::wiring: return "free GPUs that do not meet require-locality";
    case Obstacle::none: break;
  }
  return "free capacity, but rejected by kube-scheduler's own filters";
}

std::string describe(Obstacle obstacle, const Node& node, const Request& request) {
  if (obstacle == Obstacle::other_resource) return describe_lack(node, request);
  if (obstacle == Obstacle::wiring) return describe_wiring(node, request);
  if (obstacle == Obstacle::no_such_devices) return describe_unmet_claims(node, *request.claims);
  if (obstacle == Obstacle::gpus && is_closed_to_plain_gpus(node, request)) return kOnlyDra;
  const bool has_other_gpus = node.spec.vendor != request.vendor && node.usable_gpus() > 0;
  return obstacle == Obstacle::gpus && has_other_gpus ? kOtherVendor : describe(obstacle);
}

// The result of checking every node against one request.
struct Survey {
  std::int64_t nodes = 0;
  std::map<std::string, std::int64_t> nodes_by_obstacle;
  // For each obstacle, its cached entry in `nodes_by_obstacle`.
  std::array<std::int64_t*, static_cast<std::size_t>(Obstacle::none) + 1> counters{};
  bool could_ever_fit = false;
  bool could_ever_be_wired = false;
  bool only_wiring_lacks = false;
  bool takes_slices = false;
  bool has_devices = false;  // Some node could meet the pod's claims.
  // The nodes that a pod affinity or spread rule closes, by the rule and whether they have its
  // label.
  std::map<std::pair<const PodFilter::Rule*, bool>, std::int64_t> nodes_by_rule;
  bool only_a_rule_blocks = false;  // On some node.
  bool rules_admit_a_node = false;  // Of the nodes that the pod may otherwise use.
  // These cover only the nodes that the pod may use.
  std::int64_t free_gpus = 0;
  std::int64_t most_free_gpus = 0;
  Resources most;  // The largest amounts on any one node. Valid only if `could_ever_fit` is false.

  void add(const Node& node, NodeId id, const Request& request, const PodFilter& filter,
           bool rejected) {
    const Obstacle obstacle = find_obstacle(node, request);
    const bool may_use = obstacle > Obstacle::taint;
    const PodFilter::Rule* broken = may_use ? filter.find_broken_rule(id) : nullptr;
    ++nodes;
    if (broken != nullptr) {
      ++nodes_by_rule[{broken, broken->has_label(id)}];
      only_a_rule_blocks = only_a_rule_blocks || obstacle == Obstacle::none;
    } else if (obstacle != Obstacle::none || rejected) {
      count(obstacle, node, request);
    }
    rules_admit_a_node = rules_admit_a_node || (may_use && broken == nullptr);
    if (!could_ever_be_wired && could_ever_hold(node, request)) {
      could_ever_fit = true;
      could_ever_be_wired = could_ever_meet_locality(node, request);
    }
    only_wiring_lacks = only_wiring_lacks || (obstacle == Obstacle::wiring && broken == nullptr);
    has_devices = has_devices || obstacle > Obstacle::spot;
    takes_slices = takes_slices || obstacle == Obstacle::slices;
    if (obstacle <= Obstacle::spot || node.spec.vendor != request.vendor) return;
    if (is_closed_to_plain_gpus(node, request)) return;
    if (!could_ever_fit) {
      Resources size = node.size;
      size.gpus = node.usable_gpus();
      most.raise_to(size);
    }
    if (obstacle <= Obstacle::mig_reconfiguring) return;
    const std::int64_t free = node.free_resources().gpus;
    free_gpus += free;
    most_free_gpus = std::max(most_free_gpus, free);
  }

  void add(const NodeIndex::Closure& closure, int count) {
    nodes += count;
    const std::string obstacle = closure.has_only_dra ? kOnlyDra : describe(closure.obstacle);
    nodes_by_obstacle[closure.has_other_gpus ? kOtherVendor : obstacle] += count;
    free_gpus += std::int64_t{closure.free_gpus} * count;
    most_free_gpus = std::max<std::int64_t>(most_free_gpus, closure.free_gpus);
  }

  // Most obstacles have the same wording for every node, so their text is built only once.
  void count(Obstacle obstacle, const Node& node, const Request& request) {
    const bool varies = obstacle == Obstacle::other_resource || obstacle == Obstacle::wiring ||
                        obstacle == Obstacle::no_such_devices || node.sharing.dra_only ||
                        node.spec.vendor != request.vendor;
    std::int64_t*& known = counters.at(static_cast<std::size_t>(obstacle));
    if (!varies && known == nullptr) known = &nodes_by_obstacle[describe(obstacle, node, request)];
    ++(varies ? nodes_by_obstacle[describe(obstacle, node, request)] : *known);
  }

  Reason reason() const {
    if (only_wiring_lacks) return Reason::topology;
    const bool rules_block = only_a_rule_blocks || (!nodes_by_rule.empty() && !rules_admit_a_node);
    return rules_block ? Reason::pod_affinity : Reason::no_room;
  }

  std::string checked() const {
    std::vector<std::string> parts;
    parts.reserve(nodes_by_rule.size() + nodes_by_obstacle.size());
    for (const auto& [rule, count] : nodes_by_rule) {
      parts.push_back(fmt::format("{} with {}", count_of(count, "node"),
                                  describe_broken_rule(*rule.first, rule.second)));
    }
    for (const auto& [obstacle, count] : nodes_by_obstacle) {
      parts.push_back(fmt::format("{} with {}", count_of(count, "node"), obstacle));
    }
    return fmt::format("{} checked{}{}.", count_of(nodes, "node"), parts.empty() ? "" : ": ",
                       join(parts, "; "));
  }
};

// Most nodes are counted by the index, unless the pod's rules or the nodes' sizes must be
// described.
Survey survey_nodes(NodeIndex& index, const Request& request, const PodFilter& filter,
                    std::span<const NodeId> rejected) {
  const Cluster& cluster = index.cluster();
  const NodeIndex::Entry& nodes = index.of(request);
  Survey survey;
  survey.could_ever_fit = survey.could_ever_be_wired =
      filter.rules().empty() && nodes.permitted.any([&](NodeId id) {
        return could_ever_hold(cluster[id], request) &&
               could_ever_meet_locality(cluster[id], request);
      });
  const auto add = [&](NodeId id) {
    cluster.count_steps(1);
    survey.add(cluster[id], id, request, filter, std::ranges::count(rejected, id) > 0);
  };
  if (survey.could_ever_fit) {
    for (const auto& [closure, count] : nodes.closures) survey.add(closure, count);
    nodes.with_gpus.for_each(add);
    return survey;
  }
  for (const Node& node : cluster.nodes()) {
    if (node.exists) add(cluster.id_of(node));
  }
  return survey;
}

}  // namespace

std::string describe_nodes(NodeIndex& index, const Request& request, const PodFilter& filter,
                           std::span<const NodeId> rejected) {
  return survey_nodes(index, request, filter, rejected).checked();
}

Refusal explain_refusal(NodeIndex& index, const Request& request, const PodFilter& filter,
                        std::span<const NodeId> rejected) {
  const Survey survey = survey_nodes(index, request, filter, rejected);
  const std::string asked = describe(request.resources, request.resources);
  if (!survey.could_ever_fit && request.claims && !survey.has_devices) {
    return {Reason::never_fits,
            "No node that it may use could meet its ResourceClaims, even if empty. " +
                survey.checked()};
  }
  if (!survey.could_ever_fit && survey.takes_slices) {
    return {
        Reason::never_fits,
        fmt::format("Asks for {}, which no node that it may use could hold even if empty: a share "
                    "must fit on one GPU, and each time slice needs a different GPU. {}",
                    asked, survey.checked())};
  }
  if (!survey.could_ever_fit) {
    return {Reason::never_fits,
            fmt::format("Asks for {}, which no node that it may use could hold even if empty; the "
                        "most on one node is {}. {}",
                        asked, describe(survey.most, request.resources), survey.checked())};
  }
  if (!survey.could_ever_be_wired) {
    return {Reason::topology, fmt::format("Asks for {}, and no node that it may use could meet "
                                          "require-locality={} even if empty. {}",
                                          asked, request.locality.to_string(), survey.checked())};
  }
  if (request.claims && request.resources.gpus == 0) {
    return {survey.reason(), "Asks for devices through ResourceClaims. " + survey.checked()};
  }
  if (request.resources.gpus == 0 && !request.resources.others.empty()) {
    return {survey.reason(), fmt::format("Asks for {}. {}", asked, survey.checked())};
  }
  const std::string spread =
      survey.most_free_gpus < survey.free_gpus
          ? fmt::format(", at most {} on one node", count_of(survey.most_free_gpus, "GPU"))
          : "";
  return {survey.reason(),
          fmt::format("Asks for {}; {} free{}. {}", asked, count_of(survey.free_gpus, "GPU"),
                      spread, survey.checked())};
}

}  // namespace weft
