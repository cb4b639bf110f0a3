// The workload of the benchmarks at scale: 5,000 full nodes of 8 GPUs in racks of 32, with 50,000
// pods in 20 queues, and more that wait.
#pragma once

#include <fmt/core.h>

#include <array>
#include <random>

#include "demo/hardware.h"
#include "demo/manifest.h"

namespace weft::large_cluster {

inline constexpr int kNodes = 5000;
inline constexpr int kRunning = 10 * kNodes;
inline constexpr int kQueues = 20;

// Each is guaranteed three quarters of its part.
inline sim::Manifest settings() {
  std::string yaml = "queues:\n";
  for (int i = 0; i < kQueues; ++i) {
    yaml += fmt::format("  - {{name: team-{}, guaranteed: {{gpu: 1500}}}}\n", i);
  }
  return sim::Manifest::settings("queues", yaml);
}

inline sim::Manifest node(int i) {
  return sim::Manifest::node(fmt::format("node-{}", i), 8)
      .label("network.topology.nvidia.com/leaf", std::to_string(i / 32))
      .key("topology", sim::nvswitch_server());
}

// A node has six pods of one GPU, one of two, and three of none. Half state a runtime.
inline sim::Manifest running_pod(int i, Time now) {
  constexpr std::array kGpus = {"0", "1", "2", "3", "4", "5", "6,7", "", "", ""};
  const std::string_view gpus = kGpus.at(static_cast<std::size_t>(i / kNodes));
  std::mt19937 random(static_cast<unsigned>(i));
  sim::Manifest pod =
      sim::Manifest::pod(fmt::format("running-{}", i), static_cast<int>(gpus.size() + 1) / 2);
  pod.request("cpu", "8").request("memory", "64Gi");
  pod.merge(fmt::format(R"({{"spec": {{"nodeName": "node-{}"}}}})", i % kNodes));
  pod.key("format", "1").key("gpus", gpus).key("bound-at", format_time(now));
  pod.key("bound-queue", fmt::format("team-{}", random() % kQueues));
  if (random() % 2 == 0) pod.key("bound-runtime", fmt::format("{}m", 60 + random() % 1440));
  return pod;
}

// 16 sizes. A fifth are in gangs of 8, and half state one of two runtimes.
inline sim::Manifest waiting_pod(int i) {
  constexpr std::array kGpus = {1, 1, 1, 1, 2, 2, 4, 8};
  const bool is_in_a_gang = i / 8 % 5 == 4;
  std::mt19937 random(static_cast<unsigned>(is_in_a_gang ? i / 8 * 8 : i));
  const int gpus = kGpus.at(random() % kGpus.size());
  sim::Manifest pod = sim::Manifest::pod(fmt::format("waiting-{}", i), gpus);
  pod.request("cpu", std::to_string(gpus * static_cast<int>(2 + 2 * (random() % 4))));
  pod.request("memory", fmt::format("{}Gi", gpus * 64));
  pod.key("queue", fmt::format("team-{}", random() % kQueues));
  if (random() % 2 == 0) pod.key("max-runtime", random() % 2 == 0 ? "2h" : "1d");
  if (is_in_a_gang) pod.in_gang(fmt::format("gang-{}", i / 8), 8);
  return pod;
}

}  // namespace weft::large_cluster
