#include "topology/network.h"

#include <algorithm>

namespace weft {
namespace {

// What names a host's domain at one depth. `borrowed` keeps a name taken from further down apart
// from a true one.
struct Step {
  std::size_t borrowed = 0;
  std::string_view name;
  auto operator<=>(const Step&) const = default;
};

struct Path {
  std::vector<Step> steps;
  std::size_t host = 0;
};

Path path_of(const Network::Host& host, const std::vector<Level>& levels) {
  Path path{std::vector<Step>(levels.size() + 1, {0, host.name}), host.id};
  for (std::size_t i = levels.size(); i-- > 0;) {
    const auto label = host.labels->find(levels[i].label);
    // The last is OCI's word for "unknown".
    if (label != host.labels->end() && !label->second.empty() && label->second != "no-imds-data") {
      path.steps[i] = {0, label->second};
    } else if (levels[i].guessed) {
      path.steps[i] = {path.steps[i + 1].borrowed + 1, path.steps[i + 1].name};
    } else {
      path.steps[i] = {levels.size() + 1, host.name};
    }
  }
  return path;
}

}  // namespace

Network::Network(std::vector<Level> levels, std::span<const Host> hosts)
    : levels_(std::move(levels)), domains_(1) {
  std::vector<Path> paths;
  for (const Host& host : hosts) {
    paths.push_back(path_of(host, levels_));
    leaves_.resize(std::max(leaves_.size(), host.id + 1), kRoot);
  }
  std::ranges::sort(paths, {}, &Path::steps);

  // Each host moves one depth down in each pass, and ends at its leaf.
  for (std::size_t depth = 1; depth <= node_depth(); ++depth) {
    const Step* previous = nullptr;
    for (const Path& path : paths) {
      const Step& step = path.steps[depth - 1];
      const DomainId parent = leaves_[path.host];
      if (previous == nullptr || step != *previous || parent != domains_.back().parent) {
        Run& siblings = domains_[parent].children;
        siblings = {siblings.end == 0 ? size() : siblings.first, size() + 1};
        domains_.push_back(
            {.name = std::string(step.name), .depth = depth, .parent = parent, .host = path.host});
      }
      leaves_[path.host] = size() - 1;
      previous = &step;
    }
  }
}

std::optional<std::size_t> Network::depth_of(std::string_view level) const {
  // The narrowest that answers, where two tools label the same thing.
  for (std::size_t depth = levels_.size(); depth > 0; --depth) {
    if (levels_[depth - 1].answers_to(level)) return depth;
  }
  if (level == kHostnameLabel || equal_ignoring_case(level, "node") ||
      equal_ignoring_case(level, "hostname")) {
    return node_depth();
  }
  const auto tiers = level.starts_with('#') ? parse_integer(level.substr(1)) : std::nullopt;
  if (!tiers || *tiers < 0) return std::nullopt;
  return node_depth() - std::min(static_cast<std::size_t>(*tiers), node_depth());
}

std::string_view Network::name_of_depth(std::size_t depth) const {
  if (depth == 0) return "cluster";
  return depth == node_depth() ? std::string_view("node") : levels_[depth - 1].name;
}

std::optional<DomainId> Network::leaf_of(std::size_t host) const {
  return host < leaves_.size() && leaves_[host] != kRoot ? std::optional(leaves_[host])
                                                         : std::nullopt;
}

std::map<std::string, DomainId, NaturalOrder> Network::name_domains(std::size_t depth) const {
  const auto [first, end] = under(kRoot, depth);
  std::map<std::string_view, int> namesakes;
  for (DomainId id = first; id < end; ++id) ++namesakes[domains_[id].name];
  std::map<std::string, DomainId, NaturalOrder> named;
  for (DomainId id = first; id < end; ++id) {
    std::string name = domains_[id].name;
    for (DomainId above = domains_[id].parent; namesakes[domains_[id].name] > 1 && above != kRoot;
         above = domains_[above].parent) {
      name.insert(0, domains_[above].name + '/');
    }
    while (!named.try_emplace(name, id).second) name += '\'';
  }
  return named;
}

std::vector<DomainId> Network::list_leaves_for_people() const {
  std::vector<DomainId> order = {kRoot};
  for (std::size_t depth = 0; depth < node_depth(); ++depth) {
    std::vector<DomainId> below;
    for (const DomainId parent : order) {
      const auto [first, end] = domains_[parent].children;
      for (DomainId id = first; id < end; ++id) below.push_back(id);
      std::ranges::stable_sort(
          std::span(below).last(end - first), NaturalOrder(),
          [this](DomainId id) -> std::string_view { return domains_[id].name; });
    }
    order = std::move(below);
  }
  return order;
}

DomainId Network::ancestor(DomainId id, std::size_t depth) const {
  while (domains_[id].depth > depth) id = domains_[id].parent;
  return id;
}

Network::Run Network::under(DomainId id, std::size_t depth) const {
  Run run{id, id + 1};
  for (std::size_t at = domains_[id].depth; at < depth && run.first < run.end; ++at) {
    run = {domains_[run.first].children.first, domains_[run.end - 1].children.end};
  }
  return run;
}

}  // namespace weft
