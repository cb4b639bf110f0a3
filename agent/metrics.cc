#include "agent/metrics.h"

#include <prometheus/text_serializer.h>

#include "server/api/gauge_set.h"

namespace weft {
namespace {

void add_pod(Gauges& series, const std::string& node, const UtilizationMeter::PodReading& pod,
             Time now) {
  const std::string& path = pod.holder.path;
  const std::size_t slash = path.find('/');
  const Gauges::Labels labels = {{"node", node},
                                 {"namespace", path.substr(0, slash)},
                                 {"pod", path.substr(slash + 1)},
                                 {"queue", pod.holder.queue}};
  if (pod.percent) {
    series.add("pod_gpu_utilization_ratio",
               "The part of the time in which the pod's GPUs were at work.", *pod.percent / 100,
               labels);
    series.add("pod_gpu_idle_seconds", "For how long all the pod's GPUs have done no work.",
               pod.zero_since == kNever ? 0 : (now - pod.zero_since) / 1s, labels);
  }
  if (pod.joules) {
    series.add_counter("pod_gpu_energy_joules_total",
                       "The energy of the pod's GPUs. On a shared card it is an estimate.",
                       *pod.joules, labels);
  }
}

}  // namespace

std::string format_agent_metrics(const std::string& node, const Topology& topology,
                                 const UtilizationMeter::Readings& readings) {
  Gauges series;
  for (GpuIndex index = 0; index < topology.gpus.size(); ++index) {
    const Gpu& gpu = topology.gpus[index];
    const Gauges::Labels labels = {
        {"node", node}, {"gpu", std::to_string(index)}, {"uuid", gpu.uuid}, {"model", gpu.model}};
    series.add("gpu_healthy", "1 while the GPU may be given to pods.", gpu.healthy == false ? 0 : 1,
               labels);
    const auto card = readings.cards.find(gpu.uuid);
    if (card == readings.cards.end()) continue;
    const auto& [percent, joules] = card->second;
    if (percent) {
      series.add("gpu_utilization_ratio", "The part of the time in which the GPU was at work.",
                 *percent / 100.0, labels);
    }
    if (joules) {
      series.add_counter("gpu_energy_joules_total", "The GPU's energy since the agent started.",
                         *joules, labels);
    }
  }
  for (const auto& [uid, pod] : readings.pods) {
    if (!pod.holder.cards.empty()) add_pod(series, node, pod, readings.as_of);
  }
  return prometheus::TextSerializer().Serialize(std::move(series).take());
}

}  // namespace weft
