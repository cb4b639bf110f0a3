#include "quota/queue_tree.h"

#include <algorithm>

#include "base/errors.h"
#include "base/quantity.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr std::string_view kDefault = "default";
constexpr std::size_t kMaxCachedNamespaces = 1U << 16;
// Each warning becomes an Event, and queues with the same namespace patterns could otherwise
// produce a million.
constexpr std::size_t kMaxWarnings = 100;

std::string remark(const Queue& queue, int line, std::string_view text) {
  const QueueSpec& spec = queue.spec;
  return fmt::format("{}: line {}: queue {}: {}", spec.origin.document,
                     line > 0 ? line : spec.origin.line, quote(spec.name), text);
}

[[noreturn]] void refuse(const Queue& queue, int line, std::string_view why) {
  throw BadInput("{}", remark(queue, line, why));
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> pieces = split(pattern, '*');
  if (pieces.size() == 1) return pattern == text;
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  for (const std::string_view piece : std::span(pieces).subspan(1, pieces.size() - 2)) {
    const std::size_t at = text.find(piece);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + piece.size());
  }
  return text.ends_with(pieces.back());
}

// How closely the queue's patterns match the namespace; 0 if none does. An exact name beats any
// pattern, and a longer pattern beats a shorter one.
std::int64_t specificity(const Queue& queue, std::string_view ns) {
  std::int64_t best = 0;
  for (const std::string& pattern : queue.spec.namespaces) {
    if (!matches_glob(pattern, ns)) continue;
    const std::int64_t stars = std::ranges::count(pattern, '*');
    best = std::max(best, std::ssize(pattern) - stars + (stars == 0 ? 2 : 1));
  }
  return best;
}

bool admits(const Queue& queue, std::string_view ns) {
  return queue.spec.namespaces.empty() || specificity(queue, ns) > 0;
}

// By queue: whether some queue below it has `namespaces`.
std::vector<bool> mark_parents_of_closed_queues(std::span<const Queue> queues) {
  std::vector<bool> marks(queues.size());
  for (const Queue& queue : queues) {
    if (queue.spec.namespaces.empty()) continue;
    for (const QueueId above : std::span(queue.path).subspan(1)) marks[above] = true;
  }
  return marks;
}

}  // namespace

std::int64_t gpus_in(const Bounds& bounds) {
  std::int64_t of_models = 0;
  for (const auto& bound : std::span(bounds).subspan(kFirstModel)) of_models += bound.value_or(0);
  return bounds[kGpu].value_or(of_models);
}

QueueTree::QueueTree(std::vector<QueueSpec> specs, bool refuses_unmatched)
    : refuses_unmatched_(refuses_unmatched) {
  for (QueueSpec& spec : specs) {
    const auto [entry, fresh] = by_name_.emplace(spec.name, queues_.size());
    const Queue& queue = queues_.emplace_back(Queue{.spec = std::move(spec), .key = entry->first});
    if (!fresh) {
      const QueueSpec::Origin& first = queues_[entry->second].spec.origin;
      refuse(queue, 0,
             fmt::format("defined twice, first in {}: line {}", first.document, first.line));
    }
    if (queues_.size() > kMaxQueues) {
      refuse(queue, 0, fmt::format("the limit is {} queues", kMaxQueues));
    }
  }
  const auto stated = by_name_.find(kDefault);
  default_ = stated != by_name_.end() ? stated->second : queues_.size();
  if (default_ == queues_.size()) {
    queues_.push_back({.spec = {.name = std::string(kDefault)}, .key = std::string(kDefault)});
  }
  read_amounts();
  link_parents();

  // The deepest parents are processed first, since a parent with no guarantee of its own gets the
  // sum of its children's.
  std::map<std::pair<std::size_t, QueueId>, std::vector<QueueId>, std::greater<>> families;
  for (Queue& queue : queues_) {
    inherit(queue);
    if (queue.parent != kNoQueue) families[{queue.path.size(), queue.parent}].push_back(queue.leaf);
  }
  for (const auto& [parent, children] : families) divide_guarantee(parent.second, children);
}

Dimension QueueTree::dimension_of(const Queue& queue, const std::string& name) {
  if (name == "gpu") return kGpu;
  if (name == "cpu") return kCpu;
  if (name == "memory") return kMemory;
  const std::string model = name.substr(name.find('/') + 1);
  const auto known = std::ranges::find_if(
      models_, [&](const std::string& each) { return equal_ignoring_case(each, model); });
  const Dimension dimension = kFirstModel + static_cast<Dimension>(known - models_.begin());
  if (dimension == kMaxDimensions) {
    refuse(queue, 0, fmt::format("the limit is {} GPU models", kMaxDimensions - kFirstModel));
  }
  if (known == models_.end()) models_.push_back(model);
  return dimension;
}

void QueueTree::read_amounts() {
  for (Queue& queue : queues_) {
    const auto read = [&](const StatedAmounts& stated) {
      Bounds bounds(kMaxDimensions);
      for (const auto& [name, amount] : stated) bounds[dimension_of(queue, name)] = amount;
      return bounds;
    };
    queue.guarantee = read(queue.spec.guaranteed);
    queue.limit = read(queue.spec.limit);
    for (const Grant& grant : queue.spec.grants) {
      queue.grants.emplace_back(grant.until, read(grant.rise));
    }
    has_guarantees_ |= std::ranges::any_of(queue.guarantee, [](auto bound) { return bound > 0; });
  }
  for (Queue& queue : queues_) {
    queue.guarantee.resize(dimensions());
    queue.limit.resize(dimensions());
  }
}

void QueueTree::link_parents() {
  for (Queue& queue : queues_) {
    if (queue.spec.parent.empty()) continue;
    const auto parent = by_name_.find(queue.spec.parent);
    if (parent != by_name_.end()) {
      queue.parent = parent->second;
      continue;
    }
    std::vector<std::string_view> names;
    for (const auto& [name, id] : by_name_) {
      if (name != queue.spec.name) names.emplace_back(name);
    }
    const auto near = nearest_word(queue.spec.parent, names);
    refuse(queue, queue.spec.origin.parent_line,
           fmt::format("parent: there is no queue {}{}", quote(queue.spec.parent),
                       near ? fmt::format("; did you mean {}?", quote(*near)) : ""));
  }
  for (QueueId id = 0; id < queues_.size(); ++id) {
    Queue& queue = queues_[id];
    queue.leaf = id;
    std::vector<std::string> names;
    for (QueueId above = id; above != kNoQueue; above = queues_[above].parent) {
      names.push_back(queues_[above].spec.name);
      if (std::ranges::count(queue.path, above) > 0) {
        refuse(queue, queue.spec.origin.parent_line,
               "parent: the parents form a cycle: " + join(names, " -> "));
      }
      queue.path.push_back(above);
      if (queue.path.size() > kMaxDepth) {
        refuse(queue, queue.spec.origin.parent_line,
               fmt::format("parent: the limit is {} levels of queues", kMaxDepth));
      }
    }
  }
}

void QueueTree::inherit(Queue& queue) {
  QueueSpec& own = queue.spec;
  for (const QueueId id : std::span(queue.path).subspan(1)) {
    const QueueSpec& above = queues_[id].spec;
    if (own.namespaces.empty()) own.namespaces = above.namespaces;
    if (own.cost_center.empty()) own.cost_center = above.cost_center;
    if (!own.min_runtime) own.min_runtime = above.min_runtime;
    if (!own.order) own.order = above.order;
    if (!own.idle) own.idle = above.idle;
    if (!own.movable) own.movable = above.movable;
    if (above.max_runtime) {
      own.max_runtime = std::min(*above.max_runtime, own.max_runtime.value_or(Duration::max()));
    }
  }
}

std::int64_t QueueTree::sum_flexible(std::span<const QueueId> children, Dimension model) const {
  std::int64_t sum = 0;
  for (const QueueId id : children) {
    const Queue& child = queues_[id];
    sum += child.guarantee[model] ? child.flexible[model] : child.guarantee[kGpu].value_or(0);
    sum = std::min(sum, std::int64_t{1} << 60);
  }
  return sum;
}

void QueueTree::divide_guarantee(QueueId parent, std::span<const QueueId> children) {
  Queue own = queues_[parent];
  for (Dimension dimension = 0; dimension < dimensions(); ++dimension) {
    std::optional<std::int64_t>& whole = queues_[parent].guarantee[dimension];
    const bool counts_models =
        dimension == kGpu && (whole || std::ranges::any_of(children, [this](QueueId id) {
                                return queues_[id].guarantee[kGpu].has_value();
                              }));
    std::optional<std::int64_t> guaranteed;
    for (const QueueId id : children) {
      const Queue& child = queues_[id];
      if (!child.guarantee[dimension] && !counts_models) continue;
      const std::int64_t part =
          child.guarantee[dimension].value_or(counts_models ? gpus_in(child.guarantee) : 0);
      guaranteed = std::min(guaranteed.value_or(0) + part, std::int64_t{1} << 61);
      if (!whole || guaranteed <= whole) continue;
      refuse(child, child.spec.origin.guarantee_line,
             fmt::format("guaranteed: the children of {} are guaranteed {}, and it has only {}",
                         quote(own.spec.name), describe(dimension, *guaranteed),
                         describe(dimension, *whole)));
    }
    const bool is_childrens_model = dimension >= kFirstModel && !whole;
    if (!whole) whole = guaranteed;
    if (whole && is_childrens_model) {
      queues_[parent].flexible.set(
          dimension, own.guarantee[kGpu].value_or(0) + sum_flexible(children, dimension));
    } else if (whole) {
      own.guarantee[dimension] = *whole - guaranteed.value_or(0);
    }
  }
  own.parent = parent;
  own.leaf = queues_[parent].leaf = queues_.size();
  own.path.insert(own.path.begin(), own.leaf);
  own.limit.assign(dimensions(), std::nullopt);
  own.spec.weight = 1;
  own.spec.budget.reset();
  own.key += '/';
  queues_.push_back(std::move(own));
}

std::vector<std::string> QueueTree::find_warnings() const {
  std::vector<std::string> found;
  std::map<std::string_view, QueueId> patterns;
  const std::vector<bool> has_closed_child = mark_parents_of_closed_queues(queues_);
  for (const auto& [name, id] : by_name_) {
    if (found.size() == kMaxWarnings) break;
    const Queue& queue = queues_[id];
    const auto note = [&](const std::string& text) {
      if (found.size() < kMaxWarnings) found.push_back(remark(queue, 0, text));
    };
    for (Dimension each = 0; each < dimensions(); ++each) {
      const std::int64_t guaranteed = queue.guarantee[each].value_or(0);
      const auto capping = std::ranges::find_if(queue.path, [&](QueueId above) {
        return queues_[above].limit[each].value_or(guaranteed) < guaranteed;
      });
      if (capping != queue.path.end()) {
        note(fmt::format("it is guaranteed {}, but the limit of {} is lower and takes precedence",
                         describe(each, guaranteed), quote(queues_[*capping].spec.name)));
      }
      if (each >= kFirstModel && guaranteed > queue.guarantee[kGpu].value_or(guaranteed)) {
        note(fmt::format("it is guaranteed {}, but fewer GPUs in all", describe(each, guaranteed)));
      }
      const auto raises = [&](const auto& grant) { return grant.second[each].has_value(); };
      if (!queue.limit[each] && std::ranges::any_of(queue.grants, raises)) {
        note("a grant raises a limit that it does not have");
      }
    }
    if (queue.spec.namespaces.empty() && has_closed_child[id]) {
      note("it has no `namespaces`, although a queue below it does, so any namespace may use it");
    }
    for (const std::string& pattern : queue.spec.namespaces) {
      const QueueId other = patterns.emplace(pattern, id).first->second;
      if (queues_[other].path.back() == queue.path.back()) continue;
      note(fmt::format("{} also matches the namespaces {}, so their pods should name a queue",
                       quote(queues_[other].spec.name), quote(pattern)));
    }
  }
  return found;
}

std::optional<QueueId> QueueTree::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(queues_[found->second].leaf);
}

// Returns the deepest of the queues that match the namespace best. If siblings tie, the pod goes to
// their parent.
std::optional<QueueId> QueueTree::match(const std::string& ns) const {
  std::int64_t best = 1;
  std::vector<QueueId> ties;
  for (const auto& [name, id] : by_name_) {
    const std::int64_t score = specificity(queues_[id], ns);
    if (score > best) ties.clear();
    if (score >= best) ties.push_back(id);
    best = std::max(best, score);
  }
  if (ties.empty()) return std::nullopt;
  const auto depth = [&](QueueId id) { return queues_[id].path.size(); };
  const QueueId deepest = std::ranges::max(ties, {}, depth);
  for (const QueueId above : queues_[deepest].path) {
    const bool has_them_all = std::ranges::all_of(
        ties, [&](QueueId id) { return depth(id) < depth(deepest) || contains(above, id); });
    if (has_them_all && std::ranges::count(ties, above) > 0) return queues_[above].leaf;
  }
  return queues_[deepest].leaf;
}

QueueId QueueTree::resolve(const std::string& ns, const QueueRequest& wish) const {
  if (const auto named = find(wish.name)) {
    if (admits(queues_[*named], ns)) return *named;
    throw BadInput("queue {} is closed to namespace {}", quote(wish.name), quote(ns));
  }
  const bool names_default = wish.name == kDefault && !refuses_unmatched_;
  if (!wish.name.empty() && !wish.is_foreign && !names_default) {
    std::vector<std::string_view> open;
    for (const auto& [name, id] : by_name_) {
      if (admits(queues_[id], ns)) open.emplace_back(name);
    }
    const auto near = nearest_word(wish.name, open);
    throw BadInput("there is no queue {}{}", quote(wish.name),
                   near ? fmt::format("; did you mean {}?", quote(*near)) : "");
  }
  if (matches_.size() >= kMaxCachedNamespaces) matches_.clear();
  const auto [known, fresh] = matches_.try_emplace(ns);
  if (fresh) known->second = match(ns);
  // A pod cannot bypass its namespace's queue by naming a `default` queue that the settings do not
  // define.
  if (const auto matched = known->second) return *matched;
  if (!refuses_unmatched_ && admits(queues_[default_], ns)) return default_queue();
  throw BadInput("no queue takes the pods of namespace {} unless they name it", quote(ns));
}

std::optional<QueueId> QueueTree::find_with_descendants(std::string_view name) const {
  if (name == kDefault) return default_;
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::int64_t> QueueTree::limit_at(QueueId queue, Dimension dimension,
                                                Time time) const {
  std::optional<std::int64_t> most = queues_[queue].limit[dimension];
  for (const auto& [until, rise] : queues_[queue].grants) {
    if (most && time < until) {
      most = std::min(*most + rise[dimension].value_or(0), std::int64_t{1} << 61);
    }
  }
  return most;
}

std::vector<std::int64_t> QueueTree::most_gpus(QueueId queue, Time time) const {
  std::vector<std::int64_t> gpus(dimensions(), std::numeric_limits<std::int64_t>::max());
  for (const QueueId id : queues_[queue].path) {
    for (Dimension each = 0; each < dimensions(); ++each) {
      const auto limit = each == kCpu || each == kMemory ? std::nullopt : limit_at(id, each, time);
      if (limit) gpus[each] = std::min(gpus[each], *limit / kWholeGpu);
    }
  }
  return gpus;
}

bool QueueTree::contains(QueueId ancestor, QueueId queue) const {
  return std::ranges::count(queues_[queue].path, ancestor) > 0;
}

Dimensions QueueTree::models_of(std::string_view product) const {
  Dimensions models = 0;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    if (is_model(product, models_[i])) models |= Dimensions{1} << (kFirstModel + i);
  }
  return models;
}

std::string QueueTree::describe(Dimension dimension, std::int64_t amount) const {
  if (dimension == kCpu) return fmt::format("{:g} CPU", static_cast<double>(amount) / 1000);
  if (dimension == kMemory) return format_bytes(amount) + " of memory";
  return fmt::format("{:g} {}GPU{}", to_gpus(amount),
                     dimension == kGpu ? "" : printable(models_[dimension - kFirstModel]) + ' ',
                     amount == kWholeGpu ? "" : "s");
}

}  // namespace weft
