// The unkind cluster of the benchmarks at scale. At full size it has 5,000 full nodes of 8 GPUs in
// racks of 32, with 40,000 pods in 1,000 queues, and 10,000 more that wait. No two pods ask for the
// same CPU and memory.
//
// Most queues borrow. Every tenth is below its guarantee, and every fourth is at its limit. One pod
// on each node can be evicted. The others are protected: half by their queue's minRuntime, and half
// by a PodDisruptionBudget. So waiting pods of one GPU find victims, and larger ones search in
// vain.
#pragma once

#include <fmt/core.h>

#include <array>
#include <random>

#include "demo/hardware.h"
#include "demo/manifest.h"

namespace weft {

inline constexpr std::string_view kRackLabel = "network.topology.nvidia.com/leaf";

inline sim::Manifest node_in_a_rack(int i) {
  return sim::Manifest::node(fmt::format("node-{}", i), 8)
      .label(kRackLabel, std::to_string(i / 32))
      .key("topology", sim::nvswitch_server());
}

inline sim::Manifest& set_priority(sim::Manifest& pod, int priority) {
  return pod.merge(
      fmt::format(R"({{"spec": {{"priority": {0}, "priorityClassName": "p{0}"}}}})", priority));
}

// The pod has one GPU, and fills the nodes in turn.
inline sim::Manifest running_pod(int i, int nodes, Time bound_at) {
  sim::Manifest pod = sim::Manifest::pod(fmt::format("running-{}", i), 1);
  pod.merge(fmt::format(R"({{"spec": {{"nodeName": "node-{}"}}}})", i % nodes));
  return pod.key("format", "1")
      .key("bound-queue", "default")
      .key("gpus", std::to_string(i / nodes))
      .key("bound-at", format_time(bound_at));
}

struct LargeCluster {
  static constexpr std::array kPriorities = {0, 100, 1000};

  int percent = 100;  // Of the full size.
  int nodes = 50 * percent;
  int running = 8 * nodes;
  int waiting = 100 * percent;
  int queues = 10 * percent;
  bool has_one_parent = false;  // Otherwise the queues are all at the top.

  sim::Manifest settings() const {
    std::string yaml = has_one_parent ? "queues:\n  - {name: company}\n" : "queues:\n";
    for (int i = 0; i < queues; ++i) {
      yaml += fmt::format("  - {{name: team-{}, minRuntime: 7d, guaranteed: {{gpu: {}}}{}{}}}\n", i,
                          i % 10 == 1 ? 64 : 32, i % 4 == 0 ? ", limit: {gpu: 40}" : "",
                          has_one_parent ? ", parent: company" : "");
    }
    return sim::Manifest::settings("queues", yaml);
  }

  static sim::Manifest budget(int queue) {
    return sim::Manifest(fmt::format(
        R"({{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
             "metadata": {{"name": "team-{0}", "namespace": "default"}},
             "spec": {{"maxUnavailable": 0, "selector": {{"matchLabels": {{"app": "team-{0}"}}}}}}}})",
        queue));
  }

  // Each queue has 40, and half state a runtime.
  sim::Manifest running_pod(int i, Time now) const {
    std::mt19937 random(static_cast<unsigned>(i));
    const int gpu = i / nodes;
    const int queue = (i + 131 * gpu) % queues;
    const bool is_past_min_runtime = gpu == 0 || gpu % 2 == 1;
    sim::Manifest pod = weft::running_pod(i, nodes, is_past_min_runtime ? now - 8 * 24h : now);
    set_size(pod, 1, i).key("bound-queue", fmt::format("team-{}", queue));
    if (gpu % 2 == 1) pod.label("app", fmt::format("team-{}", queue));
    if (random() % 2 == 0) {
      const auto minutes = (is_past_min_runtime ? 8 * 1440 : 0) + 120 + random() % 1440;
      pod.key("bound-runtime", fmt::format("{}m", minutes));
    }
    return set_priority(pod, kPriorities.at(random() % 2));
  }

  // A fifth are in gangs of 8 that require a rack, and half state a runtime.
  sim::Manifest waiting_pod(int i) const {
    constexpr std::array kGpus = {1, 1, 2, 2, 2, 4, 4, 8};
    const bool is_in_a_gang = i / 8 % 5 == 4;
    std::mt19937 random(static_cast<unsigned>(running + (is_in_a_gang ? i / 8 * 8 : i)));
    const int gpus = is_in_a_gang ? 8 : kGpus.at(random() % kGpus.size());
    sim::Manifest pod = sim::Manifest::pod(fmt::format("waiting-{}", i), gpus);
    set_size(pod, gpus, i)
        .key("queue", fmt::format("team-{}", random() % static_cast<unsigned>(queues)));
    if (random() % 2 == 0) pod.key("max-runtime", fmt::format("{}m", 30 + random() % 1440));
    if (is_in_a_gang) {
      pod.in_gang(fmt::format("gang-{}", i / 8), 8).key("require-topology", kRackLabel);
    }
    return set_priority(pod, kPriorities.at(random() % kPriorities.size()));
  }

  static sim::Manifest& set_size(sim::Manifest& pod, int gpus, int i) {
    return pod.request("cpu", fmt::format("{}m", gpus * 2000 + i * 37 % 9973))
        .request("memory", fmt::format("{}Mi", gpus * 32'768 + i * 7919 % 65'521));
  }
};

}  // namespace weft
