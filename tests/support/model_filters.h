// A model of kube-scheduler's own filters, which shares no logic with weft: cordons, node
// selectors, the count of whole GPUs, required anti-affinity, topology spread and a missing volume.
// Pod selectors may use the operator `In` only, and all pods are in one namespace.
#pragma once

#include "tests/support/model_kube_scheduler.h"

namespace weft {

class ModelFilters {
 public:
  // A pod with this label names a volume that does not exist.
  static constexpr const char* kMissingVolume = "missing-volume";

  ModelFilters(const ModelApi& api, const ModelKubeScheduler& kube_scheduler)
      : api_(api), kube_scheduler_(kube_scheduler) {}

  bool operator()(const PodSpec& pod, const std::string& name) const;

 private:
  struct Placed {
    const PodSpec* pod;
    const NodeSpec* node;
  };

  static bool has_capacity(const PodSpec& pod, const NodeSpec& node,
                           std::span<const Placed> others);
  static bool keeps_apart(const PodSpec& pod, const NodeSpec& node, std::span<const Placed> others);
  bool keeps_spread(const PodSpec& pod, const NodeSpec& node, std::span<const Placed> others) const;

  const ModelApi& api_;
  const ModelKubeScheduler& kube_scheduler_;
};

}  // namespace weft
