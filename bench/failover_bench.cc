// How long binding stops when the leader goes, while pods keep coming.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "kube/watcher.h"
#include "sim/control_plane.h"
#include "sim/live_stage.h"

namespace weft {
namespace {

constexpr int kNodes = 100;
constexpr int kPods = 8 * kNodes;
constexpr auto kFollower = sim::ControlPlane::Replica::second;

class Bindings {
 public:
  void see(Json pod) {
    const std::scoped_lock lock(mutex_);
    if (!pod["spec"]["nodeName"] || !pods_.insert(pod["metadata"]["uid"].string()).second) return;
    gpus_.insert(pod["spec"]["nodeName"].string() + ':' +
                 pod["metadata"]["annotations"]["weft.scheduler/gpus"].string());
    if (pods_.size() > 1) longest_pause_ = std::max(longest_pause_, steady_now() - last_);
    last_ = steady_now();
  }

  // The pods, the distinct GPUs that they have, and the longest time between two.
  std::tuple<int, int, Duration> tally() {
    const std::scoped_lock lock(mutex_);
    return {pods_.size(), gpus_.size(), longest_pause_};
  }

 private:
  std::mutex mutex_;
  std::set<std::string> pods_;
  std::set<std::string> gpus_;
  Time last_;
  Duration longest_pause_{};
};

// The time reported is the longest between two Bindings. Signal 0 does nothing.
void leader_goes(benchmark::State& state, int signal) {
  sim::ControlPlane plane;
  sim::LiveStage stage(plane.client());
  for (int i = 0; i < kNodes; ++i) stage.create(sim::Manifest::node(fmt::format("n{}", i), 8));
  const std::string weft =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../weft";
  for (const auto replica : {sim::ControlPlane::Replica::first, kFollower}) {
    plane.start_weft(weft, plane.kubeconfig(), {"--leader-elect"}, replica);
    plane.wait_for_weft(replica);
  }
  plane.start_scheduler({.extender_url = plane.weft_url(kFollower)});
  Bindings bindings;
  const kube::Watcher watcher(plane.client(), "/api/v1/pods",
                              {[&](Json pod) { bindings.see(pod); }, [](auto&) {}, [] {}});
  for ([[maybe_unused]] const auto each : state) {
    for (int i = 0; i < kPods; ++i) {
      stage.create(sim::Manifest::pod(fmt::format("p{}", i), 1));
      if (i == kPods / 4) plane.process("weft").signal(signal);
      sleep_for(25ms);
    }
    sim::wait_until([&] { return std::get<0>(bindings.tally()) == kPods; }, 3min);
    const auto [pods, gpus, pause] = bindings.tally();
    state.SetIterationTime(std::chrono::duration<double>(pause).count());
    state.counters["bound"] = pods;
    state.counters["gpus_given_twice"] = pods - gpus;
    if (gpus != kPods) state.SkipWithError("not every pod got a GPU of its own");
  }
}

BENCHMARK_CAPTURE(leader_goes, killed, SIGKILL)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(leader_goes, frozen, SIGSTOP)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(leader_goes, retired, SIGTERM)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(leader_goes, baseline_stays, 0)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace weft
