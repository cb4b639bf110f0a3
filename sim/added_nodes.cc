#include "sim/added_nodes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "sim/models.h"

namespace weft::sim {
namespace {

using NodesOfProduct = std::vector<const Node*>;

NodesOfProduct find_nodes_of(const Cluster& cluster, const std::string& model) {
  std::map<std::string, NodesOfProduct> by_product;
  for (const Node& node : cluster.nodes()) {
    const bool has_gpus = node.usable_cards() > 0 || node.spec.gpu_capacity > 0;
    if (node.in_pool && has_gpus) by_product[node.product].push_back(&node);
  }
  // Where all GPU nodes have one product, or none states it, "GPU" is a name for them.
  const bool is_any = equal_ignoring_case(model, "gpu");
  std::set<std::string> all;
  std::set<std::string> matching;
  for (const auto& [product, nodes] : by_product) {
    if (equal_ignoring_case(product, model)) return nodes;
    if (!product.empty()) all.insert(product);
    if (is_any || is_model(product, model)) matching.insert(product);
  }
  if (matching.empty()) {
    throw BadInput("there is no node of the model {} to copy; {}{}", quote(model),
                   describe_products(all), all.empty() ? ", so write GPU for the model" : "");
  }
  if (matching.size() > 1) {
    throw BadInput("the model {} is ambiguous, since {}; name one of them", quote(model),
                   describe_products(matching));
  }
  return by_product.at(*matching.begin());
}

// Returns a node with the most common number of GPUs, if possible one that is in working order.
const Node& choose_original(const NodesOfProduct& nodes) {
  std::map<std::int64_t, std::size_t> by_size;
  for (const Node* node : nodes) ++by_size[node->spec.gpu_capacity];
  return *std::ranges::max(nodes, {}, [&](const Node* node) {
    const std::int64_t size = node->spec.gpu_capacity;
    return std::tuple(by_size.at(size), size, node->takes_pods(), node->usable_cards(),
                      -std::ssize(node->spec.taints));
  });
}

NodeSpec as_delivered(NodeSpec node) {
  std::erase_if(node.taints,
                [](const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); });
  node.holdings.clear();
  node.topology_error.clear();
  node.allocatable.gpus = std::max(node.allocatable.gpus, node.gpu_capacity);
  if (!node.topology) return node;
  for (Gpu& gpu : node.topology->gpus) {
    gpu.healthy.reset();
    gpu.fault.clear();
  }
  return node;
}

// A level at which the added nodes get new domains.
struct NewDomains {
  Level level;
  std::size_t nodes_each = 1;
};

// Returns the levels narrowest first. A new domain has as many children as the largest of the
// model's domains has. The copies stay in the original's zone and region, and in any domain above
// the narrowest level that already holds all the model's nodes.
std::vector<NewDomains> plan_domains(const NodeSpec& original, const NodesOfProduct& nodes,
                                     std::vector<Level> levels) {
  const auto has_label = [&](const std::string& label) { return original.labels.contains(label); };
  if (levels.empty()) levels = guess_levels(has_label);
  std::erase_if(levels, [&](const Level& level) {
    return !has_label(level.label) || level.label == kHostnameLabel ||
           level.label == kProductLabel || level.answers_to("zone") || level.answers_to("region");
  });
  // Domains in different parents may have one name, so a domain is known by its whole path.
  const auto path_of = [&](const Node& node, std::size_t depth) {
    std::string path;
    for (const Level& level : std::span(levels).first(depth)) {
      const auto label = node.spec.labels.find(level.label);
      path += '\n' + (label == node.spec.labels.end() ? "" : label->second);
    }
    return path;
  };
  std::vector<NewDomains> plan;
  for (std::size_t depth = levels.size(); depth > 0; --depth) {
    std::map<std::string, std::set<std::string>> children;
    for (const Node* node : nodes) {
      if (!node->spec.labels.contains(levels[depth - 1].label)) continue;
      children[path_of(*node, depth)].insert(plan.empty() ? node->spec.name
                                                          : path_of(*node, depth + 1));
    }
    if (children.size() == 1 && !plan.empty()) break;
    std::size_t most = 1;
    for (const auto& [domain, inside] : children) most = std::max(most, inside.size());
    const std::size_t nodes_each = most * (plan.empty() ? 1 : plan.back().nodes_each);
    plan.push_back({levels[depth - 1], std::min(nodes_each, kMaxNodes)});
  }
  return plan;
}

// Returns a start for the names of nodes and domains that no node has yet.
std::string choose_prefix(const std::vector<NodeSpec>& nodes) {
  std::set<std::string_view> taken;
  for (const NodeSpec& node : nodes) taken.insert(split(node.name, '-').front());
  std::string prefix = "added";
  for (int i = 2; taken.contains(prefix); ++i) prefix = fmt::format("added{}", i);
  return prefix;
}

}  // namespace

AddedNodes AddedNodes::parse(std::string_view text) {
  const std::string_view whole = trim(text);
  const std::size_t digits = std::min(whole.find_first_not_of("0123456789"), whole.size());
  const std::string_view rest = trim(whole.substr(digits));
  for (const std::string_view sign : {"x", "X", "*", "\u00D7"}) {
    if (digits == 0 || !rest.starts_with(sign) || rest == sign) continue;
    const std::int64_t count = parse_integer(whole.substr(0, digits)).value_or(0);
    if (count < 1 || std::cmp_greater(count, kMaxNodes)) {
      throw BadInput("{}: the number of nodes must be from 1 to {}", quote(text), kMaxNodes);
    }
    return {static_cast<std::size_t>(count), std::string(trim(rest.substr(sign.size())))};
  }
  throw BadInput("{} is not a number of nodes and a GPU model, such as 8xH100", quote(text));
}

std::string add_nodes(const AddedNodes& wanted, Scenario& scenario) {
  if (scenario.nodes.size() + wanted.count > kMaxNodes) {
    throw BadInput("the limit is {} nodes in all", kMaxNodes);
  }
  const Cluster cluster = make_cluster(scenario);
  const NodesOfProduct nodes = find_nodes_of(cluster, wanted.model);
  const NodeSpec original = as_delivered(choose_original(nodes).spec);
  const std::vector<NewDomains> plan = plan_domains(original, nodes, scenario.settings.levels);
  const std::string prefix = choose_prefix(scenario.nodes);
  for (std::size_t i = 0; i < wanted.count; ++i) {
    NodeSpec& node = scenario.nodes.emplace_back(original);
    node.uid = node.name = fmt::format("{}-{}", prefix, i + 1);
    node.labels.insert_or_assign(std::string(kHostnameLabel), node.name);
    for (const auto& [level, nodes_each] : plan) {
      node.labels[level.label] = fmt::format("{}-{}", prefix, i / nodes_each + 1);
    }
  }
  std::string text =
      fmt::format("Added {} like {}", count_of(static_cast<std::int64_t>(wanted.count), "node"),
                  quote(original.name));
  if (!plan.empty()) {
    const auto domains =
        static_cast<std::int64_t>((wanted.count - 1) / plan.front().nodes_each + 1);
    text += ", in " + count_of(domains, "new " + printable(plan.front().level.name));
  }
  return text + '.';
}

}  // namespace weft::sim
