// The scheduler's work after one pod has ended in a large, full cluster. No API server takes part.
#include "base/clock.h"
#include "base/json.h"
#include "bench/figures.h"
#include "bench/large_cluster.h"
#include "codec/k8s/node.h"
#include "codec/k8s/pod.h"
#include "codec/settings/settings.h"
#include "codec/workloads/membership.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

class FullCluster {
 public:
  FullCluster(int waiting, bool some_outrank) {
    const JsonDocument settings(large_cluster::settings().json());
    const SettingsPart part = read_settings(*decode_settings_source(settings.root()));
    scheduler_.configure(merge_settings(std::array{&part}), now_);
    for (int i = 0; i < large_cluster::kNodes; ++i) {
      const JsonDocument node(large_cluster::node(i).json());
      scheduler_.upsert_node(decode_node(node.root()));
    }
    for (int i = 0; i < large_cluster::kRunning; ++i) {
      PodSpec pod = decode(large_cluster::running_pod(i, now_));
      pod.priority = some_outrank && i / large_cluster::kNodes > 0 ? 1 : 0;
      if (!pod.gpus.empty()) with_gpus_.push_back(pod.ref.uid);
      scheduler_.upsert_pod(std::move(pod), now_);
    }
    for (int i = 0; i < waiting; ++i) {
      PodSpec pod = decode(large_cluster::waiting_pod(i));
      pod.priority = some_outrank && pod.request.resources.gpus >= 4 ? 1 : 0;
      scheduler_.upsert_pod(std::move(pod), now_);
    }
    scheduler_.start(now_);
    pass(10min);
  }

  // The seconds until all that now fits has its capacity.
  double end_one_pod() {
    std::swap(with_gpus_[random_() % with_gpus_.size()], with_gpus_.back());
    const Stopwatch stopwatch;
    scheduler_.remove_pod(with_gpus_.back(), now_);
    scheduler_.advance(now_);
    const double seconds = stopwatch.seconds();
    with_gpus_.pop_back();
    return seconds;
  }

  // The seconds of work meanwhile. A pod is bound as soon as it is nominated.
  double pass(Duration duration) {
    const Stopwatch stopwatch;
    for (const Time end = now_ + duration; now_ < end;) {
      now_ = std::clamp(scheduler_.next_deadline(), now_ + 1ms, end);
      scheduler_.advance(now_);
      for (const Effect& effect : scheduler_.take_effects()) {
        if (const auto* write = std::get_if<PodWrite>(&effect)) bind(write->pod.uid);
      }
    }
    return stopwatch.seconds();
  }

  int started() const { return started_; }

 private:
  PodSpec decode(const sim::Manifest& manifest) const {
    const JsonDocument document(manifest.json());
    PodSpec pod = decode_pod(document.root(), "weft");
    pod.ref.uid = pod.ref.name;
    pod.created = now_;
    resolve_membership(pod, decode_hints(document.root()),
                       [](auto&, auto&) { return Lookup{Lookup::unavailable}; });
    return pod;
  }

  void bind(const std::string& uid) {
    const Pod& pod = scheduler_.pods().at(uid);
    if (!pod.holds()) return;
    PodSpec bound = pod.spec;
    bound.node = scheduler_.cluster()[pod.allocation->node].spec.name;
    bound.gpus = pod.allocation->gpus;
    bound.terms.bound_at = now_;
    scheduler_.upsert_pod(std::move(bound), now_);
    ++started_;
  }

  Time now_{24h};
  std::mt19937 random_{1};
  Scheduler scheduler_;
  std::vector<std::string> with_gpus_;
  int started_ = 0;
};

// One pod ends each second.
void round_after_an_exit(benchmark::State& state) {
  FullCluster cluster(static_cast<int>(state.range(0)), state.range(1) != 0);
  state.counters["idle_cpu_percent"] = 100 * cluster.pass(30min) / in_seconds(30min);
  std::vector<double> seconds;
  double between = 0;
  for ([[maybe_unused]] const auto each : state) {
    state.SetIterationTime(seconds.emplace_back(cluster.end_one_pod()));
    between += cluster.pass(1s);
  }
  state.counters["median_ms"] = percentile(seconds, 50) * 1000;
  state.counters["p99_ms"] = percentile(seconds, 99) * 1000;
  state.counters["cpu_percent_between"] = 100 * between / static_cast<double>(seconds.size());
  state.counters["started"] = cluster.started();
}

// In the second, a quarter of those that wait outrank one pod on each node, so they look for
// victims in vain. The baseline has only a few that wait.
BENCHMARK(round_after_an_exit)
    ->ArgNames({"waiting", "in_vain"})
    ->Args({10'000, 0})
    ->Args({10'000, 1})
    ->Args({400, 0})
    ->Iterations(400)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
