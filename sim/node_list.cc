// openb's list of nodes, with columns for the network's levels.
#include <algorithm>
#include <array>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "sim/csv.h"
#include "sim/traces.h"

namespace weft::sim {
namespace {

constexpr auto kNodeColumns =
    std::to_array<std::string_view>({"sn", "cpu_milli", "memory_mib", "gpu", "model"});

constexpr std::int64_t kPodsPerNode = 1001;
constexpr std::size_t kMaxLevels = 8;

// The defaults if the list gives no CPU or memory. They exceed any pod's request, but their sum
// over all nodes does not overflow.
constexpr std::int64_t kAmpleCpuMilli = 1'000'000'000;
constexpr std::int64_t kAmpleMemoryMib = std::int64_t{1} << 27;
constexpr std::int64_t kMaxMemoryInAll = std::int64_t{1} << 62;

// Whether each domain of `inner` lies in one of `outer`.
bool lies_within(const std::vector<NodeSpec>& nodes, const Level& inner, const Level& outer) {
  std::map<std::string_view, std::string_view> parents;
  return std::ranges::all_of(nodes, [&](const NodeSpec& node) {
    const auto child = node.labels.find(inner.label);
    const auto parent = node.labels.find(outer.label);
    return child == node.labels.end() || parent == node.labels.end() ||
           parents.try_emplace(child->second, parent->second).first->second == parent->second;
  });
}

// Orders the levels as their columns are, except that a level goes before any level that the data
// show it to contain.
std::vector<Level> nest_levels(const std::map<std::size_t, std::string>& labels,
                               const std::vector<NodeSpec>& nodes) {
  std::vector<Level> levels;
  for (const auto& entry : labels) {
    const std::string& label = entry.second;
    const auto has_it = [&](const NodeSpec& node) { return node.labels.contains(label); };
    if (std::ranges::none_of(nodes, has_it)) continue;
    const auto known = guess_levels([&](const std::string& each) { return each == label; });
    const Level level{known.empty() ? label : known.front().name, label};
    const auto is_narrower = [&](const Level& other) {
      return lies_within(nodes, other, level) && !lies_within(nodes, level, other);
    };
    levels.insert(std::ranges::find_if(levels, is_narrower), level);
  }
  return levels;
}

// Returns the node label for each extra column. A column named after a level in the settings gets
// that level's label.
std::map<std::size_t, std::string> find_labels(const Csv& csv, const std::vector<Level>& levels) {
  std::map<std::size_t, std::string> labels;
  for (std::size_t column = 0; column < csv.header().size(); ++column) {
    const std::string& name = csv.header()[column];
    if (name.empty() || csv.is_known(column)) continue;
    const auto level =
        std::ranges::find_if(levels, [&](const Level& each) { return each.answers_to(name); });
    labels[column] = level == levels.end() ? name : level->label;
    if (levels.empty() && labels.size() > kMaxLevels) {
      csv.refuse(column, "the limit is 8 levels; say in the settings which columns are levels");
    }
  }
  return labels;
}

}  // namespace

void read_node_list(std::string_view text, Scenario& scenario) {
  Csv csv(text, kNodeColumns, "sn,cpu_milli,memory_mib,gpu,model (sn and gpu at least)");
  const std::size_t name = csv.require("sn");
  const std::size_t gpu = csv.require("gpu");
  const Csv::Column cpu = csv.find("cpu_milli");
  const Csv::Column memory = csv.find("memory_mib");
  const Csv::Column model = csv.find("model");
  std::vector<Level>& levels = scenario.settings.levels;
  const std::map<std::size_t, std::string> labels = find_labels(csv, levels);

  std::set<std::string> names;
  std::int64_t memory_in_all = 0;
  while (csv.next()) {
    if (names.size() == kMaxNodes) csv.refuse({}, fmt::format("the limit is {} nodes", kMaxNodes));
    NodeSpec& node = scenario.nodes.emplace_back();
    node.uid = node.name = csv.text(csv.filled(name));
    if (!names.insert(node.name).second) csv.refuse(name, quote(node.name) + " is listed twice");
    const std::int64_t gpus = *csv.integer(csv.filled(gpu), 0, kMaxGpusPerNode);
    node.gpu_capacity = gpus;
    node.allocatable = {
        .gpus = gpus,
        .cpu_milli = csv.integer(cpu, 0, kMaxCpuMilli).value_or(kAmpleCpuMilli),
        .memory_bytes = csv.integer(memory, 0, kMaxMemoryMib).value_or(kAmpleMemoryMib) << 20,
        .pods = kPodsPerNode};
    memory_in_all += node.allocatable.memory_bytes;
    if (memory_in_all > kMaxMemoryInAll) csv.refuse(memory, "the limit is 4 EiB in all");
    if (gpus > 0) {
      node.allocatable.others.emplace(kGpuMemoryGib, gpus * kMilliPerCard);
      node.allocatable.others.emplace(kGpuPercent, gpus * 100);
    }
    node.labels.emplace(kHostnameLabel, node.name);
    if (!csv.text(model).empty()) node.labels.emplace(kProductLabel, csv.text(model));
    for (const auto& [column, label] : labels) {
      if (csv.text(column).empty()) continue;
      csv.count_copies(label.size() + csv.text(column).size());
      node.labels.emplace(label, csv.text(column));
    }
  }
  if (!levels.empty()) return;
  levels = nest_levels(labels, scenario.nodes);
  const std::vector<Level> known = guess_levels([](const std::string&) { return true; });
  for (const Level& level : levels) {
    if (std::ranges::any_of(known,
                            [&](const Level& each) { return each.answers_to(level.name); })) {
      continue;
    }
    scenario.notes.push_back(
        fmt::format("The column {} is treated as a network level. If it is not one, remove it, "
                    "or give the levels in --settings.",
                    quote(level.name)));
  }
}

}  // namespace weft::sim
