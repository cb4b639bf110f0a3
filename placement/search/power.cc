#include "placement/search/power.h"

#include <fmt/core.h>

#include <set>

#include <utility>
#include "base/text.h"

namespace weft {

std::span<const Circuit* const> PowerGrid::circuits_of(NodeId node) {
  refresh();
  const auto index = static_cast<std::size_t>(node);
  return index < by_node_.size() ? by_node_[index] : std::span<const Circuit* const>();
}

std::int64_t PowerGrid::draw(const Circuit& circuit) const {
  std::int64_t watts = 0;
  for (const NodeId id : circuit.nodes) {
    const Node& node = cluster_[id];
    watts += node.watts_of(std::min(node.parts_of(node.usage.resources()),
                                    std::ssize(node.topology.gpus) * kWholeGpu));
  }
  return watts;
}

const std::vector<std::string>& PowerGrid::problems() {
  refresh();
  return problems_;
}

void PowerGrid::refresh() {
  if (std::exchange(built_at_, cluster_.last_topology_change()) ==
      cluster_.last_topology_change()) {
    return;
  }
  circuits_.clear();
  by_node_.clear();
  problems_.clear();
  std::set<std::string> levels;
  for (const PowerBudget& budget : cluster_.settings().power) levels.insert(budget.level);
  if (levels.empty()) return;

  by_node_.resize(cluster_.nodes().size());
  for (const std::string& level : levels) add_level(level);
  for (const Node& node : cluster_.nodes()) {
    if (node.usable_cards() == 0 || node.watts > 0 || circuits_of(cluster_.id_of(node)).empty()) {
      continue;
    }
    problems_.push_back(fmt::format(
        "power: the GPUs of nodes such as {} count as 0 W; give their watts under `models`.",
        node.spec.name));
    break;
  }
}

void PowerGrid::add_level(const std::string& level) {
  const Layout layout{.required = {level, "power"}};
  const Network& network = networks_.for_layout(layout);
  const auto depth = network.depth_of(level);
  if (!depth) {
    problems_.push_back(networks_.check(layout).value_or("") + " That budget has no effect.");
    return;
  }
  // A budget for a named domain overrides the budget for the whole level.
  std::map<std::string, std::int64_t> watts;
  for (const PowerBudget& budget : cluster_.settings().power) {
    if (budget.level == level) watts[budget.domain] = budget.watts;
  }
  std::map<std::string, std::int64_t> unused = watts;
  unused.erase("");
  for (auto [id, end] = network.under(Network::kRoot, *depth); id < end; ++id) {
    const std::string& name = network[id].name;
    const auto budget = watts.find(watts.contains(name) ? name : "");
    if (budget == watts.end()) continue;
    unused.erase(name);
    Circuit& circuit = circuits_.emplace_back(Circuit{
        printable(fmt::format("{} {}", network.name_of_depth(*depth), name)), budget->second});
    for (auto [leaf, last] = network.under(id, network.node_depth()); leaf < last; ++leaf) {
      circuit.nodes.push_back(static_cast<NodeId>(network[leaf].host));
      by_node_[network[leaf].host].push_back(&circuit);
    }
  }
  for (const auto& [name, ignored] : unused) {
    problems_.push_back(fmt::format("power: there is no {} {}, so its budget has no effect.",
                                    printable(level), quote(name)));
  }
}

}  // namespace weft
