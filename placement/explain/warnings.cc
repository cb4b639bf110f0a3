#include "placement/explain/warnings.h"

#include <fmt/core.h>

#include <utility>

#include "placement/cluster/holdings.h"

namespace weft {

void Warnings::check_gpus(Pod& pod) {
  if (pod.phase != Phase::bound) return;
  const Node& node = state_.cluster()[pod.allocation->node];
  const Settings& settings = state_.settings();
  const bool restarts = pod.membership().restarts_on_gpu_failure && pod.gang != nullptr &&
                        !pod.gang->controller.empty() && settings.restarts_broken_gangs &&
                        settings.evictions;
  const std::string_view outcome =
      restarts ? "restarts this pod's gang once that fits elsewhere" : "does not evict this one";
  for (const GpuIndex card : list_failed_gpus(node, *pod.allocation) - pod.failures_reported) {
    const std::string& fault = node.topology.gpus[card].fault;
    pod.failures_reported.add(card);
    outbox_.notify(pod.spec.ref, "GpuFailed",
                   fmt::format("This pod's GPU {} on {} has failed{}. weft gives that GPU to no "
                               "other pod, and {}.",
                               card, node.spec.name, fault.empty() ? "" : ": " + fault, outcome));
  }
}

void Warnings::check_topology(const Node& node) {
  if (!node.in_pool) return;
  const std::string& problem = node.topology_problem;
  if (problem.empty()) {
    forget_node(node.spec.uid);
  } else if (std::exchange(topology_problems_[node.spec.uid], problem) != problem) {
    outbox_.add(Event{.about = Event::About::node,
                      .name = node.spec.name,
                      .uid = node.spec.uid,
                      .reason = "InvalidTopology",
                      .text = problem});
  }
}

void Warnings::check_settings() {
  const Settings& settings = state_.settings();
  const QueueTree& tree = state_.accounting().tree();
  std::set<std::pair<std::string, std::string>> problems;
  const auto warn = [&](const ObjectRef& source, const std::string& reason, std::string text) {
    if (text.empty() || settings_problems_.contains(*problems.emplace(reason, text).first)) return;
    outbox_.add(Event{.about = Event::About::config_map,
                      .ns = source.ns,
                      .name = source.name,
                      .uid = source.uid,
                      .reason = reason,
                      .text = std::move(text)});
  };

  warn(settings.queues_source, "GuaranteesShrunk", state_.guarantee_warning());
  Dimensions models = 0;
  for (const Node& node : state_.cluster().nodes()) models |= node.models;
  for (Dimension each = kFirstModel; each < tree.dimensions(); ++each) {
    if (has(models, each)) continue;
    warn(settings.queues_source, "IgnoredSettings",
         fmt::format("gpu/{}: no node's product label has that word.", tree.model(each)));
  }
  for (const std::string& problem : grid_.problems()) {
    warn(settings.power_source, "IgnoredSettings", problem);
  }
  settings_problems_ = std::move(problems);
}

}  // namespace weft
