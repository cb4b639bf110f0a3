#include "codec/k8s/node.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/node_annotations.h"
#include "codec/workloads/conventions.h"
#include "topology/formats.h"

namespace weft {

NodeSpec decode_node(Json node) {
  const Json metadata = node["metadata"];
  const Json status = node["status"];
  const auto capacity = [&](std::string_view resource) {
    return std::max(decode_amount(status["capacity"][resource]),
                    decode_amount(status["allocatable"][resource]));
  };
  const bool amd = capacity(keys::kNvidiaGpu) == 0 && capacity(keys::kAmdGpu) > 0;

  NodeSpec spec{.name = metadata["name"].string(),
                .uid = metadata["uid"].string(),
                .labels = decode_labels(metadata["labels"]),
                .vendor = amd ? GpuVendor::amd : GpuVendor::nvidia,
                .gpu_capacity = capacity(amd ? keys::kAmdGpu : keys::kNvidiaGpu)};
  spec.spot = is_spot_node(spec.labels);
  spec.allocatable = decode_resources(status["allocatable"], spec.vendor);
  if (node["spec"]["unschedulable"].flag()) {
    spec.taints.push_back({.key = std::string(kCordonTaint), .effect = "NoSchedule"});
  }
  for (const Json taint : node["spec"]["taints"].items()) {
    spec.taints.push_back(
        {taint["key"].string(), taint["value"].string(), taint["effect"].string()});
  }
  const auto decode_mark = [&](std::string_view ours, std::string_view autoscalers) {
    if (metadata["annotations"][ours]) return ScaleDownMark::ours;
    return metadata["annotations"][autoscalers] ? ScaleDownMark::theirs : ScaleDownMark::none;
  };
  spec.mark = decode_mark(keys::kGangRecovery, keys::kNoScaleDown);
  spec.karpenter_mark = decode_mark(keys::kKeptFromKarpenter, keys::kDoNotDisrupt);
  if (const Json created = metadata["creationTimestamp"]) spec.created = parse_time(created.text());
  if (const Json text = metadata["annotations"][keys::kTopology]) {
    try {
      spec.topology = read_topology(text.text());
    } catch (const BadInput& error) {
      spec.topology_error = fmt::format("annotation {}: {}", keys::kTopology, error.what());
    }
  }
  const auto decode_annotation = [&](std::string_view key, auto& into, const auto& decode) {
    const std::string_view text = metadata["annotations"][key].text();
    try {
      if (!text.empty()) into = decode(text);
    } catch (const BadInput& error) {
      log::warn("ignoring an invalid annotation",
                {{"node", spec.name}, {"key", key}, {"error", error.what()}});
    }
  };
  decode_annotation(keys::kHeld, spec.holdings, decode_holdings);
  decode_annotation(keys::kReconfiguredAt, spec.reconfigured_at, parse_time);
  decode_annotation(keys::kMigChange, spec.mig_change, decode_mig_change);
  decode_annotation(keys::kUtilization, spec.utilization, decode_utilization);
  return spec;
}

}  // namespace weft
