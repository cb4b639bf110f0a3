#include "codec/node.h"

#include <algorithm>

#include "base/errors.h"
#include "codec/conventions.h"
#include "codec/fields.h"
#include "codec/keys.h"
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
  if (metadata["annotations"][keys::kKeptRoom]) {
    spec.mark = ScaleDownMark::ours;
  } else if (metadata["annotations"][keys::kNoScaleDown]) {
    spec.mark = ScaleDownMark::theirs;
  }
  if (const Json text = metadata["annotations"][keys::kTopology]) {
    try {
      spec.topology = read_topology(text.text());
    } catch (const BadInput& error) {
      spec.topology_error = fmt::format("annotation {}: {}", keys::kTopology, error.what());
    }
  }
  return spec;
}

}  // namespace weft
