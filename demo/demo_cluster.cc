#include "demo/demo_cluster.h"

#include "codec/k8s/keys.h"

namespace weft::sim {

PodStatus PodStatus::of(Json pod) {
  const Json annotations = pod["metadata"]["annotations"];
  return {.phase = pod["status"]["phase"].string(),
          .node = pod["spec"]["nodeName"].string(),
          .gpus = annotations[keys::kGpus].string(),
          .numa = annotations[keys::kNuma].string(),
          .nics = annotations[keys::kNics].string()};
}

}  // namespace weft::sim
