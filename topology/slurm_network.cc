#include "topology/slurm_network.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.h"

namespace weft {
namespace {

using SlurmGroup = SlurmConf::Group;

constexpr std::size_t kMaxSlurmLevels = 8;
constexpr std::string_view kWellKnownPrefix = "network.topology.nvidia.com/";

// The first four tiers get labels that weft detects without any settings.
Level level_of_tier(std::size_t tier) {
  constexpr auto kWords = std::to_array({"leaf", "spine", "core", "datacenter"});
  if (tier >= kWords.size()) {
    return {fmt::format("tier-{}", tier + 1), fmt::format("weft.scheduler/tier-{}", tier + 1)};
  }
  return {tier == 0 ? "rack" : kWords.at(tier),
          fmt::format("{}{}", kWellKnownPrefix, kWords.at(tier))};
}

// Records the first parent of each child, and warns of any other.
class Parents {
 public:
  Parents(std::string_view child_noun, std::string_view parent_noun, LabelledNetwork& network)
      : child_noun_(child_noun), parent_noun_(parent_noun), warnings_(network.warnings) {}

  void add(const std::string& child, const SlurmGroup& parent) {
    const SlurmGroup& first = *by_child_.try_emplace(child, &parent).first->second;
    if (&first == &parent) return;
    warnings_.push_back(fmt::format(
        "line {}: {} {} is under {} {}, and also under {} on line {}; it is labelled with {}",
        parent.line, child_noun_, child, parent_noun_, parent.name, first.name, first.line,
        first.name));
  }

  const SlurmGroup* of(const std::string& child) const {
    const auto parent = by_child_.find(child);
    return parent == by_child_.end() ? nullptr : parent->second;
  }

  const std::map<std::string, const SlurmGroup*>& all() const { return by_child_; }

 private:
  std::string_view child_noun_;
  std::string_view parent_noun_;
  std::vector<std::string>& warnings_;
  std::map<std::string, const SlurmGroup*> by_child_;
};

// A switch without other switches under it is in tier 0, and any other is one above its highest.
class Tiers {
 public:
  explicit Tiers(const std::vector<SlurmGroup>& switches) {
    for (const SlurmGroup& each : switches) by_name_[each.name] = &each;
  }

  std::size_t of(const SlurmGroup& group) {
    if (const auto known = tiers_.find(&group); known != tiers_.end()) return known->second;
    if (std::ranges::count(path_, &group) > 0) {
      throw BadInput("line {}: switch {} is under itself", group.line, quote(group.name));
    }
    path_.push_back(&group);
    std::size_t tier = 0;
    for (const std::string& name : group.switches) {
      const auto child = by_name_.find(name);
      if (child == by_name_.end()) {
        throw BadInput("line {}: Switches: there is no switch {}", group.line, quote(name));
      }
      const bool is_too_deep = path_.size() == kMaxSlurmLevels;
      tier = std::max(tier, is_too_deep ? kMaxSlurmLevels : of(*child->second) + 1);
    }
    path_.pop_back();
    if (tier >= kMaxSlurmLevels) {
      throw BadInput("line {}: the limit is {} tiers of switches", group.line, kMaxSlurmLevels);
    }
    return tiers_[&group] = tier;
  }

 private:
  std::map<std::string_view, const SlurmGroup*> by_name_;
  std::map<const SlurmGroup*, std::size_t> tiers_;
  std::vector<const SlurmGroup*> path_;
};

// Where a branch skips a tier or ends early, its highest switch so far stands in, since a node that
// lacked the label would be alone in its domain.
void label_tree(const std::vector<SlurmGroup>& switches, LabelledNetwork& network) {
  Tiers tiers(switches);
  std::size_t highest = 0;
  for (const SlurmGroup& each : switches) highest = std::max(highest, tiers.of(each));
  // `scontrol show topology` lists a switch's nodes under every switch above it too.
  Parents of_nodes("node", "switch", network);
  Parents of_switches("switch", "switch", network);
  for (const SlurmGroup& each : switches) {
    if (!each.switches.empty()) continue;
    for (const std::string& node : each.nodes) of_nodes.add(node, each);
  }
  for (const SlurmGroup& each : switches) {
    for (const std::string& child : each.switches) of_switches.add(child, each);
    for (const std::string& node : each.nodes) {
      if (of_nodes.of(node) != nullptr) continue;
      throw BadInput("line {}: switch {} has both Switches and a node of its own, {}", each.line,
                     quote(each.name), quote(node));
    }
  }

  for (std::size_t tier = highest + 1; tier-- > 0;) network.levels.push_back(level_of_tier(tier));
  for (auto [node, group] : of_nodes.all()) {
    for (std::size_t tier = 0; tier <= highest; ++tier) {
      const SlurmGroup* parent = of_switches.of(group->name);
      if (parent != nullptr && tiers.of(*parent) <= tier) group = parent;
      network.nodes[node][network.levels[highest - tier].label] = group->name;
    }
  }
}

// Each larger size joins consecutive blocks, and such a domain is named after its first block.
void label_blocks(const SlurmConf& conf, LabelledNetwork& network) {
  std::vector<std::size_t> blocks_joined = {1};
  network.levels = {{"block", fmt::format("{}block", kWellKnownPrefix)}};
  for (std::size_t i = 1; i < std::min(conf.block_sizes.size(), kMaxSlurmLevels); ++i) {
    const std::string name = fmt::format("block-{}", conf.block_sizes[i]);
    network.levels.insert(network.levels.begin(), {name, "weft.scheduler/" + name});
    blocks_joined.insert(blocks_joined.begin(), conf.block_sizes[i] / conf.block_sizes.front());
  }
  if (conf.block_sizes.size() > kMaxSlurmLevels) {
    network.warnings.push_back(
        fmt::format("only the first {} BlockSizes become levels", kMaxSlurmLevels));
  }
  Parents of_nodes("node", "block", network);
  for (const SlurmGroup& block : conf.blocks) {
    for (const std::string& node : block.nodes) of_nodes.add(node, block);
  }
  for (const auto& [node, block] : of_nodes.all()) {
    const auto index = static_cast<std::size_t>(block - conf.blocks.data());
    for (std::size_t level = 0; level < network.levels.size(); ++level) {
      network.nodes[node][network.levels[level].label] =
          conf.blocks[index - index % blocks_joined[level]].name;
    }
  }
}

}  // namespace

LabelledNetwork label_network(const SlurmConf& conf) {
  LabelledNetwork network;
  if (conf.switches.empty()) {
    label_blocks(conf, network);
  } else {
    label_tree(conf.switches, network);
  }
  if (network.nodes.empty()) throw BadInput("no switch or block has any Nodes");
  return network;
}

}  // namespace weft
