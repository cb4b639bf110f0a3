// What the agent keeps in memory while nothing happens.

#include <benchmark/benchmark.h>

#include "base/clock.h"
#include "demo/control_plane.h"
#include "demo/live_cluster.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {
namespace {

// With 8 stand-in GPUs and no kubelet. The baseline finds no driver, and so is the program alone.
void idle_agent(benchmark::State& state, bool has_gpus) {
  sim::ControlPlane plane;
  sim::LiveCluster(plane.client()).create(sim::Manifest::node("n1", 8));
  const StandInGpus gpus;
  if (has_gpus) gpus.install(std::vector<std::string>(8, "switched"));
  for ([[maybe_unused]] const auto each : state) {
    const Process agent(
        {{weft_program(), "agent", "--mode=allocate", "--node-name=n1", "--kubeconfig",
          plane.kubeconfig(), "--nvml-library", StandInGpus::library(), "--sysfs", gpus.sysfs()}},
        plane.directory() / "agent.log");
    sleep_for(12s);
    state.counters["resident_MiB"] = static_cast<double>(agent.resident_bytes()) / (1 << 20);
  }
}

BENCHMARK_CAPTURE(idle_agent, with_8_gpus, true)->Iterations(1);
BENCHMARK_CAPTURE(idle_agent, baseline_no_driver, false)->Iterations(1);

}  // namespace
}  // namespace weft
