// What weft tells a node autoscaler: which pods to ignore, and what capacity a gang needs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "placement/model/request.h"

namespace weft {

// The start of the name of each ProvisioningRequest and CapacityBuffer that weft creates.
inline constexpr std::string_view kCapacityRequestPrefix = "weft-";

// What a pending pod's annotations tell Cluster Autoscaler.
struct ScaleUpMark {
  bool is_hidden = false;
  std::string own_delay;  // The pod's own `pod-scale-up-delay`, which hiding it replaces.
  std::string request;    // The ProvisioningRequest that stands for the pod.
  std::string provisioning_class;

  bool has_foreign_request() const {
    return !request.empty() && !request.starts_with(kCapacityRequestPrefix);
  }
  bool operator==(const ScaleUpMark&) const = default;
};

// Each autoscaler has its own annotation for a node that it must not remove.
enum class Downscaler : std::uint8_t { cluster_autoscaler, karpenter };

enum class CapacityApi : std::uint8_t { provisioning_request, capacity_buffer };

// A ProvisioningRequest or a CapacityBuffer, with its PodTemplates. A buffer has one pod set.
struct CapacityRequest {
  struct PodSet {
    Request request;
    std::vector<std::string> claim_templates;
    int count = 0;
  };

  CapacityApi api = CapacityApi::provisioning_request;
  std::string ns;
  std::string name;
  // A member of the gang. If weft is not there to delete the objects, they go with that pod.
  std::string owner_name;
  std::string owner_uid;
  std::string provisioning_class;
  std::vector<PodSet> pod_sets;

  std::string path() const { return ns + '/' + name; }
};

// One of weft's requests, as the watch shows it. Its pod sets are empty, but for their number.
struct ObservedCapacityRequest : CapacityRequest {
  enum class State : std::uint8_t { unanswered, accepted, failed };

  std::string uid;
  State state = State::unanswered;
};

}  // namespace weft
