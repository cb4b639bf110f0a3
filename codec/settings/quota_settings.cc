#include "codec/settings/quota_settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "base/quantity.h"
#include "base/text.h"
#include "codec/k8s/terms.h"

namespace weft {
namespace {

constexpr std::size_t kMaxEntries = 4096;
constexpr std::size_t kMaxInAQueue = 256;  // The limit on a queue's namespaces, and on its grants.
constexpr double kMostGpus = 1e7;
constexpr double kMostWatts = 1e12;

constexpr auto kQueueKeys = std::to_array<std::string_view>(
    {"name", "parent", "namespaces", "guaranteed", "limit", "grants", "weight", "costCenter",
     "minRuntime", "maxRuntime", "paused", "budget", "order", "movable", "idle"});
constexpr auto kAmountKeys = std::to_array<std::string_view>({"gpu", "cpu", "memory", "gpu/MODEL"});
constexpr auto kPowerKeys = std::to_array<std::string_view>({"level", "domain", "watts"});
constexpr auto kModelKeys = std::to_array<std::string_view>({"match", "watts", "costPerHour"});

bool consists_of(std::string_view text, std::string_view marks) {
  return !text.empty() && text.size() <= 63 && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string::npos;
  });
}

std::int64_t read_quantity(const Entry& entry, std::int64_t (*parse)(std::string_view)) {
  const std::int64_t amount = entry.read_with(parse);
  if (amount < 0) entry.refuse(fmt::format("{} is negative", quote(entry.text())));
  if (amount > std::int64_t{1} << 60) {
    entry.refuse(fmt::format("{} is too large", quote(entry.text())));
  }
  return amount;
}

void read_amount(const Entry& entry, StatedAmounts& amounts) {
  const std::string_view model = std::string_view(entry.key).substr(entry.key.find('/') + 1);
  if (entry.key == "gpu" || (entry.key.starts_with("gpu/") && consists_of(model, "-_. "))) {
    if (std::ranges::any_of(
            amounts, [&](auto& each) { return equal_ignoring_case(each.first, entry.key); })) {
      entry.refuse("given twice");
    }
    amounts[entry.key] = std::llround(entry.number(kMostGpus) * kWholeGpu);
  } else if (entry.key == "cpu") {
    amounts[entry.key] = read_quantity(entry, parse_milli_quantity);
  } else if (entry.key == "memory") {
    if (entry.text().ends_with('m')) entry.refuse("m is thousandths of a byte; did you mean Mi?");
    amounts[entry.key] = read_quantity(entry, parse_quantity);
  } else {
    entry.refuse("unknown key; " +
                 suggest(entry.key.ends_with("/gpu") ? "gpu" : entry.key, kAmountKeys));
  }
}

StatedAmounts read_amounts(const Entry& map) {
  if (map.value.IsScalar()) map.refuse("expected amounts, such as `{gpu: 8}`");
  StatedAmounts amounts;
  for (const Entry& entry : map.members()) read_amount(entry, amounts);
  return amounts;
}

Grant read_grant(const Entry& item) {
  constexpr auto kOwnKeys = std::to_array<std::string_view>({"until", "note"});
  Grant grant;
  bool has_end = false;
  for (const Entry& entry : item.members()) {
    if (entry.key == "until") {
      grant.until = entry.time();
      has_end = true;
    } else if (entry.key == "note") {
      entry.text();
    } else if (nearest_word(entry.key, kOwnKeys)) {
      entry.refuse("unknown key; " + suggest(entry.key, kOwnKeys));
    } else {
      read_amount(entry, grant.rise);
    }
  }
  if (!has_end || grant.rise.empty()) item.refuse("a grant needs an amount and `until`");
  return grant;
}

std::vector<std::string> read_namespaces(const Entry& list) {
  std::vector<std::string> patterns;
  for (const Entry& item : list.items(kMaxInAQueue)) {
    const std::string& pattern = patterns.emplace_back(item.text());
    if (!consists_of(pattern, "-*") || pattern != to_lower(pattern)) {
      item.refuse(
          fmt::format("{} can match no namespace: use lower-case letters, digits, '-' and '*'",
                      quote(pattern)));
    }
  }

  return patterns;
}

Budget read_budget(const Entry& map) {
  constexpr auto kKeys = std::to_array<std::string_view>({"gpuHours", "per"});
  constexpr std::string_view kExpected =
      "expected a budget, such as `{gpuHours: 5000, per: month}`";
  if (map.value.IsScalar()) map.refuse(kExpected);
  const std::vector<Entry> entries = map.members(kKeys);
  if (entries.size() < kKeys.size()) map.refuse(kExpected);
  Budget budget;
  for (const Entry& entry : entries) {
    if (entry.key == "gpuHours") {
      budget.gpu_hours = entry.number(1e12);
      continue;
    }
    const std::string_view period = entry.choice({"day", "week", "month"});
    if (period == "day") budget.period = Budget::Period::day;
    if (period == "week") budget.period = Budget::Period::week;
  }
  return budget;
}

IdlePolicy read_idle_policy(const Entry& map) {
  constexpr auto kKeys = std::to_array<std::string_view>({"after", "action"});
  constexpr std::string_view kExpected =
      "expected a time and an action, such as `{after: 2h, action: warn}`";
  if (map.value.IsScalar()) map.refuse(kExpected);
  IdlePolicy policy;
  for (const Entry& entry : map.members(kKeys)) {
    if (entry.key == "after") {
      policy.after = entry.duration();
      if (policy.after == 0s) entry.refuse("it must be longer than 0");
      continue;
    }
    const std::string_view action = entry.choice({"warn", "evict-first", "evict"});
    if (action == "evict-first") policy.action = IdlePolicy::Action::evict_first;
    if (action == "evict") policy.action = IdlePolicy::Action::evict;
  }
  if (policy.after == 0s) map.refuse(kExpected);
  return policy;
}

void read_queue_entry(const Entry& entry, QueueSpec& queue) {
  if (entry.key == "name") {
    queue.name = read_name(entry);
  } else if (entry.key == "parent") {
    queue.parent = read_name(entry);
    queue.origin.parent_line = entry.line;
  } else if (entry.key == "namespaces") {
    queue.namespaces = read_namespaces(entry);
  } else if (entry.key == "guaranteed") {
    queue.guaranteed = read_amounts(entry);
    queue.origin.guarantee_line = entry.line;
  } else if (entry.key == "limit") {
    queue.limit = read_amounts(entry);
  } else if (entry.key == "grants") {
    for (const Entry& item : entry.items(kMaxInAQueue)) queue.grants.push_back(read_grant(item));
  } else if (entry.key == "weight") {
    queue.weight = entry.number(1e9);
  } else if (entry.key == "costCenter") {
    queue.cost_center = entry.read_with(parse_cost_center);
  } else if (entry.key == "paused") {
    queue.paused = entry.flag();
  } else if (entry.key == "order") {
    const bool is_fifo = entry.choice({"fifo", "shortest-first"}) == "fifo";
    queue.order = is_fifo ? QueueOrder::fifo : QueueOrder::shortest_first;
  } else if (entry.key == "movable") {
    queue.movable = entry.flag();
  } else if (entry.key == "budget") {
    queue.budget = read_budget(entry);
  } else if (entry.key == "idle") {
    queue.idle = read_idle_policy(entry);
  } else if (entry.key == "minRuntime") {
    queue.min_runtime = entry.duration();
  } else {
    queue.max_runtime = entry.read_with(parse_runtime);
  }
}

}  // namespace

// A pod may name its queue in a label, so a queue's name must be a valid label value.
std::string read_name(const Entry& entry) {
  std::string name = entry.text();
  if (!consists_of(name, "-_.")) {
    entry.refuse(fmt::format("{} is not 1 to 63 letters, digits, '-', '_' or '.'", quote(name)));
  }
  return name;
}

void merge_labels(const Entry& selector, Labels& labels) {
  for (const Entry& label : selector.members()) {
    if (label.key == "matchLabels" || label.key == "matchExpressions") {
      label.refuse("give the labels directly, as in a pod's nodeSelector");
    }
    labels[label.key] = label.text();
  }
}

QueueSpec read_queue(const Entry& item, const std::string& document) {
  QueueSpec queue{.origin = {document, item.line}};
  for (const Entry& entry : item.members(kQueueKeys)) read_queue_entry(entry, queue);
  if (queue.name.empty()) item.refuse("a queue needs a name");
  return queue;
}

std::vector<PowerBudget> read_power(const Entry& list) {
  std::vector<PowerBudget> budgets;
  for (const Entry& item : list.items(kMaxEntries)) {
    PowerBudget& budget = budgets.emplace_back(PowerBudget{.watts = -1});
    for (const Entry& entry : item.members(kPowerKeys)) {
      if (entry.key == "watts") {
        budget.watts = std::llround(entry.number(kMostWatts));
      } else {
        (entry.key == "level" ? budget.level : budget.domain) = entry.text();
      }
    }
    if (budget.level.empty() || budget.watts < 0) item.refuse("a budget needs a level and watts");
  }
  return budgets;
}

std::vector<Model> read_models(const Entry& list) {
  std::vector<Model> models;
  for (const Entry& item : list.items(kMaxEntries)) {
    Model& model = models.emplace_back();
    for (const Entry& entry : item.members(kModelKeys)) {
      if (entry.key == "match") model.match = trim(entry.text());
      if (entry.key == "watts") model.watts = std::llround(entry.number(1e6));
      if (entry.key == "costPerHour") model.cost_per_hour = entry.number(1e9);
    }
    if (model.match.empty()) item.refuse("a model needs `match`, a word from its GPU product name");
  }
  return models;
}

}  // namespace weft
