#include "tests/support/audited.h"

#include <span>

#include "tests/support/builders.h"
#include "tests/support/model_filters.h"

namespace weft {
namespace {

constexpr const char* kProductLabel = "nvidia.com/gpu.product";

std::string value_of(const Labels& labels, std::string_view key) {
  const auto entry = labels.find(key);
  return entry == labels.end() ? "" : entry->second;
}

StatedAmounts to_stated(const audit::Amounts& amounts) {
  StatedAmounts stated;
  for (const auto& [model, amount] : amounts) {
    stated[model == audit::kAllModels ? "gpu" : "gpu/" + model] = amount * kWholeGpu / audit::kCard;
  }
  return stated;
}

void add_rules(const audit::Pod& pod, MakePod& spec) {
  if (!pod.pool.empty()) spec.select("pool", pod.pool);
  if (pod.in_one_rack) spec.within("rack");
  if (pod.is_refused) spec.label(ModelFilters::kMissingVolume);
  if (!pod.budget.empty()) spec.label("budget", pod.budget);
  if (!pod.apart_group.empty()) {
    spec.label("apart", pod.apart_group);
    spec.apart_from(pods_with("apart", pod.apart_group), kHostnameLabel);
  }
  if (!pod.spread_group.empty()) {
    spec.label("spread", pod.spread_group).spread(pods_with("spread", pod.spread_group), "rack");
  }
}

void add_roles(const audit::Pod& pod, MakePod& spec) {
  if (pod.roles.empty()) return;
  RolePath path;
  for (const audit::Role& role : pod.roles) {
    path.push_back({.name = role.name,
                    .minimum = role.minimum,
                    .min_sub_roles = role.min_sub_roles,
                    .required = {role.in_one_rack ? "rack" : ""}});
  }
  spec.with_roles(pod.min_roles, std::move(path));
  spec.membership.rank.role = pod.roles.front().name;
}

void show_roles(const RolePath& path, audit::Pod& shown) {
  if (path.empty()) return;
  shown.min_roles = path.front().min_sub_roles;
  for (const Role& role : std::span(path).subspan(1)) {
    shown.roles.push_back(
        {role.name, role.minimum, role.min_sub_roles, static_cast<bool>(role.required)});
  }
}

}  // namespace

NodeSpec to_spec(const std::string& name, const audit::Node& node) {
  const std::int64_t healthy = node.cards - std::ssize(node.failed_cards);
  MakeNode spec(name, node.cards);
  spec.model(node.model).label("pool", node.pool).label("rack", node.rack);
  spec.with_hostname().offers(kGpuPercent, healthy * audit::kCard);
  spec.allocatable.gpus = healthy;
  if (node.is_cordoned) spec.taint(std::string(kCordonTaint));
  if (node.failed_cards.empty()) return spec;
  spec.topology = Topology::alike(static_cast<std::size_t>(node.cards));
  for (const int card : node.failed_cards) {
    spec.topology->gpus.at(static_cast<std::size_t>(card)).healthy = false;
  }
  return spec;
}

QueueSpec to_spec(const std::string& name, const audit::Queue& queue) {
  return {.name = name,
          .parent = queue.parent,
          .guaranteed = to_stated(queue.guarantee),
          .limit = to_stated(queue.limit)};
}

PodSpec to_spec(const audit::Pod& pod, bool in_gang) {
  MakePod spec(pod.uid, pod.asks / audit::kCard);
  spec.with_priority(pod.priority).in_queue(pod.queue);
  if (pod.asks < audit::kCard) spec.asks(kGpuPercent, pod.asks);
  if (in_gang) spec.in_gang(pod.job, pod.minimum, pod.rank);
  add_rules(pod, spec);
  add_roles(pod, spec);
  spec.is_starting = pod.is_starting;
  spec.membership.restarts_on_gpu_failure = pod.restarts_on_gpu_failure;
  spec.ours = !pod.is_foreign();
  spec.terms.preemptible = pod.is_preemptible;
  spec.terms.scavenger = pod.is_scavenger;
  spec.membership.is_service = pod.is_service;
  if (pod.is_movable) spec.movable(pod.job);
  if (pod.node.empty()) return spec;
  spec.node = pod.node;
  spec.terms.queue = pod.queue;
  for (const int card : pod.cards) spec.gpus = spec.gpus | GpuSet{static_cast<GpuIndex>(card)};
  return spec;
}

audit::Node show(const NodeSpec& node) {
  audit::Node shown{.cards = static_cast<int>(node.gpu_capacity),
                    .model = value_of(node.labels, kProductLabel),
                    .pool = value_of(node.labels, "pool"),
                    .rack = value_of(node.labels, "rack"),
                    .is_cordoned = !node.taints.empty()};
  for (int card = 0; node.topology && card < shown.cards; ++card) {
    if (node.topology->gpus.at(static_cast<std::size_t>(card)).healthy == false) {
      shown.failed_cards.insert(card);
    }
  }
  return shown;
}

audit::Pod show(const PodSpec& pod) {
  const Resources& asked = pod.request.resources;
  const Membership& membership = pod.membership;
  audit::Pod shown{.uid = pod.ref.uid,
                   .job = job_of(pod.ref.uid),
                   .minimum = std::max(membership.minimum - membership.owner->completed, 1),
                   .queue = membership.queue.name,
                   .priority = pod.priority,
                   .asks = static_cast<int>(asked.gpus * audit::kCard + asked.other(kGpuPercent)),
                   .rank = static_cast<int>(membership.rank.index),
                   .pool = value_of(pod.request.rules.selector, "pool"),
                   .in_one_rack = static_cast<bool>(membership.layout->required),
                   .apart_group = value_of(membership.labels, "apart"),
                   .spread_group = value_of(membership.labels, "spread"),
                   .budget = value_of(membership.labels, "budget"),
                   .is_preemptible = pod.terms.preemptible,
                   .is_scavenger = pod.terms.scavenger,
                   .is_service = membership.is_service,
                   .is_movable = membership.hints->movable.value_or(false),
                   .is_refused = membership.labels.contains(ModelFilters::kMissingVolume),
                   .restarts_on_gpu_failure = membership.restarts_on_gpu_failure,
                   .node = pod.node,
                   .nominated_node = pod.nominated_node,
                   .start_id = pod.start_id,
                   .cards = show(pod.gpus),
                   .is_starting = pod.is_starting,
                   .terminating = pod.terminating,
                   .finished = pod.finished};
  if (!pod.node.empty() && pod.terms.runtime) {
    shown.deadline = (pod.terms.bound_at + *pod.terms.runtime).time_since_epoch();
  }
  show_roles(*membership.roles, shown);
  if (pod.gone_by) shown.gone_by = pod.gone_by->time_since_epoch();
  if (pod.preemption_record) shown.record = show(*pod.preemption_record);
  return shown;
}

audit::Record show(const PreemptionRecord& record) {
  audit::Record shown{.victims = {record.victims.begin(), record.victims.end()},
                      .is_move = record.is_move};
  for (const auto& [node, parts] : record.parts_by_node) {
    shown.capacity[node] = static_cast<int>(parts * audit::kCard / kWholeGpu);
  }
  return shown;
}

std::vector<int> show(GpuSet gpus) {
  std::vector<int> cards;
  for (const GpuIndex card : gpus) cards.push_back(static_cast<int>(card));
  return cards;
}

audit::Snapshot take_snapshot(const ModelApi& api, const audit::Queues& queues) {
  audit::Snapshot snapshot{.queues = &queues};
  for (const auto& [name, node] : api.nodes()) snapshot.nodes[name] = show(node);
  for (const auto& [uid, pod] : api.pods()) {
    if (!pod.node.empty() && !pod.finished) snapshot.pods.push_back(show(pod));
  }
  for (const PdbSpec& budget : api.budgets()) {
    snapshot.budgets[budget.name] = budget.disruptions_allowed;
  }
  return snapshot;
}

}  // namespace weft
