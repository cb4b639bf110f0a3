#include "placement/search/admission.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "placement/cluster/node_devices.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// The amounts are capped, so that their sum cannot overflow even for the largest gang of the
// largest pods.
Amounts amounts_of(std::int64_t gpu_parts, const Resources& resources, Dimensions models) {
  constexpr std::int64_t kMost = std::int64_t{1} << 46;
  return {std::min(gpu_parts, kMost), std::min(resources.cpu_milli, kMost),
          std::min(resources.memory_bytes, kMost), models};
}

}  // namespace

Amounts demand_of(const GangAsk& gang) {
  Amounts demand;
  for (const Ask& member : gang.members) {
    const Request& request = *member.request;
    demand +=
        amounts_of(least_gpu_parts(request.resources, request.isolation), request.resources, 0);
  }
  return demand;
}

Amounts amounts_of(const Cluster& cluster, const Allocation& allocation) {
  const Node& node = cluster[allocation.node];
  return amounts_of(node.parts_of(allocation.resources), allocation.resources, node.models);
}

Amounts amounts_of(const Cluster& cluster, std::span<const Allocation> allocations) {
  Amounts sum;
  for (const Allocation& allocation : allocations) sum += amounts_of(cluster, allocation);
  return sum;
}

std::optional<std::vector<Allocation>> Admission::place(GangAsk gang, const QuotaScope& scope) {
  if (!is_within_limits(demand_of(gang), scope)) return std::nullopt;
  std::vector<Allocation> refused;
  if (auto placement = place_once(gang, scope, refused); placement || refused.empty()) {
    return placement;
  }
  const std::vector<Allocation> favoured = std::exchange(refused, {});
  const Allowance given = gang.allowance;
  gang.allowance = compute_allowance(gang, favoured, scope);
  if (auto placement = place_once(gang, scope, refused)) return placement;
  const bool has_unlike_members =
      gang.members.size() > 1 &&
      (!gang.roles.empty() || sort_into_shapes(cluster_, gang).size() > 1);
  if (refused.empty() && !has_unlike_members) return std::nullopt;

  std::set<Dimensions> kinds;
  for (const Node& node : cluster_.nodes()) kinds.insert(node.models);
  gang.allowance = given;
  if (!refused.empty() && kinds.size() > 1) {
    if (auto placement = place_on_one_kind(gang, kinds, favoured, scope)) return placement;
  }
  // An allowance does not say which member is to go where, and for unlike members that matters.
  if (!has_unlike_members || explain_models(gang, scope, std::vector(kinds.begin(), kinds.end()))) {
    return std::nullopt;
  }
  gang.accepts = [&](std::span<const Allocation> some) { return !find_breach(some, scope); };
  return place_once(gang, scope, refused);
}

// A guarantee may cover the gang on one GPU model, and not on a mix of them.
std::optional<std::vector<Allocation>> Admission::place_on_one_kind(
    GangAsk gang, const std::set<Dimensions>& kinds, std::span<const Allocation> favoured,
    const QuotaScope& scope) {
  const Allowance given = gang.allowance;
  std::vector<Allocation> refused;
  for (const Dimensions kind : kinds) {
    gang.allowance = given;
    gang.allowance.resize(cluster_.nodes().size(), given.empty() ? kMaxAmount : 0);
    for (std::size_t i = 0; i < gang.allowance.size(); ++i) {
      if (cluster_.nodes()[i].models != kind) gang.allowance[i] = 0;
    }
    gang.allowance = compute_allowance(gang, favoured, scope);
    if (auto placement = place_once(gang, scope, refused)) return placement;
  }
  return std::nullopt;
}

// Keeps the planner's placement, or else moves it to `refused` if it breaches a quota or a budget.
std::optional<std::vector<Allocation>> Admission::place_once(const GangAsk& gang,
                                                             const QuotaScope& scope,
                                                             std::vector<Allocation>& refused) {
  Trial trial(cluster_);
  auto placement = planner_.place(gang);
  if (!placement) return std::nullopt;
  if (find_breach(*placement, scope)) {
    refused = *std::move(placement);
    return std::nullopt;
  }
  trial.keep();
  return placement;
}

Refusal Admission::describe_excess(const Amounts& amounts, const Headroom::Bound& bound) const {
  const QueueTree& tree = accounts_.tree();
  const std::string& queue = tree[bound.queue].spec.name;
  const auto describe = [&](std::int64_t amount) { return tree.describe(bound.dimension, amount); };
  const std::string asked = describe(amounts[bound.dimension]);
  if (!bound.is_guarantee) {
    return {Reason::over_quota,
            fmt::format("Asks for {}; queue {} has a limit of {}, and uses {}.", asked, queue,
                        describe(bound.most), describe(bound.used))};
  }
  return {Reason::over_quota,
          fmt::format("Asks for {} and is not preemptible, so it cannot borrow; queue {} is "
                      "guaranteed {}{}, and non-preemptible pods use {} of that.",
                      asked, queue, describe(bound.most),
                      bound.except_models == 0 ? "" : " of the models that it could get",
                      describe(bound.used))};
}

std::optional<Refusal> Admission::find_breach(std::span<const Allocation> placement,
                                              const QuotaScope& scope) {
  const Amounts amounts = amounts_of(cluster_, placement);
  if (const auto bound = accounts_.headroom(scope).find_breach(amounts)) {
    return describe_excess(amounts, *bound);
  }

  std::vector<std::pair<const Circuit*, std::int64_t>> added;
  for (const Allocation& allocation : placement) {
    const Node& node = cluster_[allocation.node];
    const std::int64_t parts = node.parts_of(allocation.resources);
    if (parts == 0) continue;
    for (const Circuit* circuit : grid_.circuits_of(allocation.node)) {
      auto entry = std::ranges::find(added, circuit, &decltype(added)::value_type::first);
      if (entry == added.end()) entry = added.emplace(entry, circuit, 0);
      entry->second += node.watts_of(parts);
    }
  }
  for (const auto& [circuit, watts] : added) {
    const std::int64_t draw = grid_.draw(*circuit);
    if (watts == 0 || draw <= circuit->watts) continue;
    return Refusal{
        Reason::power_budget,
        fmt::format("GPUs are free, but would exceed a power budget: in {} it would draw {} W, the "
                    "GPUs in use draw {} W, and the budget is {} W.",
                    circuit->name, watts, draw - watts, circuit->watts)};
  }
  return std::nullopt;
}

// Divides the remaining quota and power among the nodes: first those in `favoured`, which the
// planner chose, then the others in network order. A single pod uses only one node, so in that case
// every node is allowed all that remains. So is each domain, for a gang that needs a single one.
Allowance Admission::compute_allowance(const GangAsk& gang, std::span<const Allocation> favoured,
                                       const QuotaScope& scope) {
  std::vector<NodeId> order;
  for (const Allocation& allocation : favoured) order.push_back(allocation.node);
  const Network& network = planner_.network_for(gang);
  for (auto [leaf, end] = network.under(Network::kRoot, network.node_depth()); leaf < end; ++leaf) {
    order.push_back(static_cast<NodeId>(network[leaf].host));
  }
  const std::vector<Shape> shapes = sort_into_shapes(cluster_, gang);
  struct Remainder {
    Headroom headroom;
    std::map<const Circuit*, std::int64_t> watts;
  };
  const Remainder at_first{accounts_.headroom(scope)};
  std::map<DomainId, Remainder> by_domain;
  const std::size_t depth = network.depth_of(gang.layout.required.name).value_or(0);
  Allowance allowance(cluster_.nodes().size(), 0);
  for (const NodeId id : order) {
    const Node& node = cluster_[id];
    std::int64_t& allowed = allowance[static_cast<std::size_t>(id)];
    if (allowed > 0) continue;
    const auto leaf = network.leaf_of(static_cast<std::size_t>(id));
    const DomainId domain = leaf ? network.ancestor(*leaf, depth) : Network::kRoot;
    auto& [headroom, watts_left] = by_domain.try_emplace(domain, at_first).first->second;
    std::int64_t most = std::min(
        {node.usable_cards() * kWholeGpu, gang.allowed_on(id), headroom.gpus_left(node.models)});
    for (const Circuit* circuit : grid_.circuits_of(id)) {
      const auto [left, fresh] = watts_left.try_emplace(circuit, circuit->watts);
      if (fresh) left->second -= grid_.draw(*circuit);
      if (node.watts > 0) {
        most =
            std::min(most, std::min<std::int64_t>(left->second, 1 << 30) * kWholeGpu / node.watts);
      }
    }
    for (const Shape& shape : shapes) {
      const std::int64_t each = parts_on(node, *shape.request);
      if (each == 0 || most <= allowed) continue;
      const int slots = count_slots(node, *shape.request, shape.most_allowed_on(id, shape.count()));
      allowed += each * std::min<std::int64_t>(slots, (most - allowed) / each);
    }
    if (gang.members.size() == 1) continue;
    headroom.spend(amounts_of(allowed, {}, node.models));
    for (const Circuit* each : grid_.circuits_of(id)) watts_left[each] -= node.watts_of(allowed);
  }
  return allowance;
}

std::optional<Refusal> Admission::explain_models(const GangAsk& gang, const QuotaScope& scope,
                                                 std::span<const Dimensions> kinds) const {
  const Headroom headroom = accounts_.headroom(scope);
  const std::int64_t parts = demand_of(gang)[kGpu];
  std::int64_t left = 0;
  for (const Dimensions models : kinds) {
    left += std::clamp<std::int64_t>(headroom.gpus_left(models), 0, parts);
  }
  if (kinds.empty() || left >= parts) return std::nullopt;
  const Amounts amounts(parts, 0, 0, kinds.front());
  const auto bound = headroom.find_breach(amounts);
  return bound ? std::optional(describe_excess(amounts, *bound)) : std::nullopt;
}

std::optional<Refusal> Admission::explain(const GangAsk& gang, const QuotaScope& scope) {
  const Amounts demand = demand_of(gang);
  if (const auto bound = accounts_.headroom(scope).find_excess(demand)) {
    return describe_excess(demand, *bound);
  }
  const Trial trial(cluster_);
  const auto placement = planner_.place(gang);
  return placement ? find_breach(*placement, scope) : std::nullopt;
}

}  // namespace weft
