#include "placement/explain/unmatched_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace weft {
namespace {

// Each becomes an Event, and a list of models can have thousands of entries.
constexpr std::size_t kMostUnmatched = 100;

std::string hint_among(std::string_view word, const std::set<std::string_view>& known) {
  const std::vector<std::string_view> words(known.begin(), known.end());
  const auto near = nearest_word(word, words);
  return near ? fmt::format(" Did you mean {}?", quote(*near)) : "";
}

class SettingsMatcher {
 public:
  explicit SettingsMatcher(const Cluster& cluster) : settings_(cluster.settings()) {
    for (const Node& node : cluster.nodes()) {
      if (node.exists) all_.push_back(&node);
      if (node.in_pool) pool_.push_back(&node);
    }
  }

  // With no nodes to compare them with, the settings that select nodes are not suspect.
  std::vector<SettingsProblem> find() && {
    check_queue_models();
    if (!all_.empty()) {
      check_selector("nodeSelector", settings_.node_selector, all_, "weft uses no node");
    }
    if (pool_.empty()) return std::move(problems_);
    for (const Level& level : settings_.levels) check_level(level);
    for (std::size_t i = 0; i < settings_.profiles.size(); ++i) {
      check_selector(fmt::format("profiles/{}", i), settings_.profiles[i].selector, pool_,
                     "that profile has no effect");
    }
    for (std::size_t i = 0; i < settings_.mig_pools.size(); ++i) {
      check_selector(fmt::format("recut/{}", i), settings_.mig_pools[i].selector, pool_,
                     "that entry has no effect");
    }
    check_models();
    return std::move(problems_);
  }

 private:
  using Nodes = std::vector<const Node*>;

  static bool any_has(const Nodes& nodes, const std::string& label) {
    return std::ranges::any_of(nodes,
                               [&](const Node* node) { return node->spec.labels.contains(label); });
  }

  static std::string hint_for_label(const Nodes& nodes, const std::string& label) {
    std::set<std::string_view> known;
    for (const Node* node : nodes) {
      for (const auto& [key, value] : node->spec.labels) known.insert(key);
    }
    return hint_among(label, known);
  }

  // Suggests a correction for the first label or value that no node has.
  static std::string hint_for_selector(const Nodes& nodes, const Labels& selector) {
    for (const auto& [key, value] : selector) {
      if (!any_has(nodes, key)) return hint_for_label(nodes, key);
      std::set<std::string_view> values;
      for (const Node* node : nodes) {
        const auto label = node->spec.labels.find(key);
        if (label != node->spec.labels.end()) values.insert(label->second);
      }
      if (!values.contains(value)) return hint_among(value, values);
    }
    return "";
  }

  // `setting` is a key of `Settings::sources`.
  void add(std::string_view setting, std::string_view text) {
    if (is_full()) return;
    const auto source = settings_.sources.find(setting);
    problems_.push_back({source == settings_.sources.end() ? ObjectRef() : source->second,
                         fmt::format("{}: {}", setting.substr(0, setting.find('/')), text)});
  }

  bool is_full() const { return problems_.size() >= kMostUnmatched; }

  void check_queue_models() {
    const QueueTree& tree = *settings_.queues;
    Dimensions models = 0;
    for (const Node* node : pool_) models |= node->models;
    for (Dimension each = kFirstModel; each < tree.dimensions(); ++each) {
      if (has(models, each)) continue;
      problems_.push_back(
          {settings_.queues_source,
           fmt::format("gpu/{}: no node's product label has that word.", tree.model(each))});
    }
  }

  void check_level(const Level& level) {
    if (any_has(pool_, level.label)) return;
    add("levels",
        fmt::format("no node has the label {}, so each node is alone in its {}, and a "
                    "gang that requires one must fit on a single node.{}",
                    quote(level.label), printable(level.name), hint_for_label(pool_, level.label)));
  }

  void check_selector(std::string_view setting, const Labels& selector, const Nodes& nodes,
                      std::string_view consequence) {
    const auto matches = [&](const Node* node) { return has_all(node->spec.labels, selector); };
    if (is_full() || std::ranges::any_of(nodes, matches)) return;
    std::vector<std::string> labels;
    labels.reserve(selector.size());
    for (const auto& [key, value] : selector) labels.push_back(quote(key + '=' + value));
    add(setting, fmt::format("no node has {}, so {}.{}", join(labels, " and "), consequence,
                             hint_for_selector(nodes, selector)));
  }

  void check_models() {
    if (settings_.models.empty()) return;
    std::set<std::string_view> products;
    for (const Node* node : pool_) products.insert(node->product);
    for (std::size_t i = 0; i < settings_.models.size(); ++i) {
      const std::string& word = settings_.models[i].match;
      const auto has_word = [&](std::string_view product) { return is_model(product, word); };
      if (is_full() || std::ranges::any_of(products, has_word)) continue;
      add(fmt::format("models/{}", i),
          fmt::format("no node's product label has the word {}, so that entry has no effect.",
                      quote(word)));
    }
  }

  const Settings& settings_;
  Nodes all_;
  Nodes pool_;
  std::vector<SettingsProblem> problems_;
};

}  // namespace

std::vector<SettingsProblem> find_unmatched_settings(const Cluster& cluster) {
  return SettingsMatcher(cluster).find();
}

}  // namespace weft
