#include "placement/explain/warnings.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "placement/cluster/holdings.h"
#include "placement/explain/window_problems.h"

namespace weft {

void Warnings::check_gpus(Pod& pod) {
  if (pod.phase != Phase::bound) return;
  const Node& node = state_.cluster()[pod.allocation->node];
  const Settings& settings = state_.settings();
  const bool restarts = pod.membership().restarts_on_gpu_failure && pod.gang != nullptr &&
                        !pod.gang->controller.empty() && settings.restarts_broken_gangs &&
                        settings.evictions;
  for (const GpuIndex card : list_failed_gpus(node, *pod.allocation) - pod.failures_reported) {
    const std::string& fault = node.topology.gpus[card].fault;
    const std::string_view outcome = restarts && !node.topology.gpus[card].may_be_sound()
                                         ? "restarts this pod's gang once that fits elsewhere"
                                         : "does not evict this one";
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
  const Cluster& cluster = state_.cluster();
  const Settings& settings = state_.settings();
  if (std::exchange(unmatched_at_, cluster.last_topology_change()) !=
      cluster.last_topology_change()) {
    unmatched_ = find_unmatched_settings(cluster);
  }
  std::vector<SettingsProblem> problems;
  if (!state_.guarantee_warning().empty()) {
    problems.push_back({settings.queues_source, state_.guarantee_warning(), "GuaranteesShrunk"});
  }
  problems.insert(problems.end(), unmatched_.begin(), unmatched_.end());
  for (const std::string& text : grid_.problems()) {
    problems.push_back({settings.power_source, text});
  }
  for (WindowProblem& each : find_window_problems(settings, cluster, state_.accounting().now())) {
    problems.push_back({std::move(each.source), std::move(each.text)});
  }

  std::set<std::pair<std::string_view, std::string_view>> reported;
  for (const SettingsProblem& each : settings_problems_) {
    reported.emplace(each.source.name, each.text);
  }
  for (const auto& [source, text, reason] : problems) {
    if (!reported.emplace(source.name, text).second) continue;
    outbox_.add(Event{.about = Event::About::config_map,
                      .ns = source.ns,
                      .name = source.name,
                      .uid = source.uid,
                      .reason = reason,
                      .text = text});
  }
  settings_problems_ = std::move(problems);
}

}  // namespace weft
