// How long binding stops when the leader goes, while pods keep coming.
#include <fmt/core.h>

#include <csignal>

#include "bench/figures.h"
#include "bench/live.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr int kNodes = 100;
constexpr int kPods = 8 * kNodes;
constexpr auto kFollower = sim::ControlPlane::Replica::second;

// The time reported is the longest between two Bindings. Signal 0 does nothing.
void leader_goes(benchmark::State& state, int signal) {
  sim::ControlPlane plane;
  sim::LiveCluster stage(plane.client());
  for (int i = 0; i < kNodes; ++i) stage.create(sim::Manifest::node(fmt::format("n{}", i), 8));
  for (const auto replica : {sim::ControlPlane::Replica::first, kFollower}) {
    plane.start_weft(weft_program(), plane.kubeconfig(), {"--leader-elect"}, replica);
    plane.wait_for_weft(replica);
  }
  plane.start_scheduler({.extender_url = plane.weft_url(kFollower)});
  Bindings bindings(plane);
  for ([[maybe_unused]] const auto each : state) {
    for (int i = 0; i < kPods; ++i) {
      stage.create(sim::Manifest::pod(fmt::format("p{}", i), 1));
      if (i == kPods / 4) plane.process("weft").signal(signal);
      sleep_for(25ms);
    }
    bindings.await(kPods, 3min);
    state.SetIterationTime(in_seconds(bindings.longest_pause()));
    if (bindings.distinct_places() != kPods) {
      state.SkipWithError("not every pod got a GPU of its own");
    }
  }
}

BENCHMARK_CAPTURE(leader_goes, killed, SIGKILL)->Apply(once);
BENCHMARK_CAPTURE(leader_goes, frozen, SIGSTOP)->Apply(once);
BENCHMARK_CAPTURE(leader_goes, retired, SIGTERM)->Apply(once);
BENCHMARK_CAPTURE(leader_goes, baseline_stays, 0)->Apply(once);

}  // namespace
}  // namespace weft
