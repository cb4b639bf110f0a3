// Dynamic resource allocation (DRA): the GPUs that nodes publish in ResourceSlices, and the GPUs
// that ResourceClaims request and are allocated.
#pragma once

#include "base/json.h"
#include "placement/cluster/node.h"
#include "placement/model/pod_spec.h"

namespace weft {

struct DeviceClaim {
  // What the claim requests from the DeviceClasses that the vendors' drivers install.
  std::int64_t asked_gpus = 0;
  std::int64_t asked_mig_instances = 0;
  GpuVendor vendor = GpuVendor::nvidia;

  // These fields are set once the claim is allocated.
  std::vector<std::string> gpus;
  std::int64_t mig_slices = 0;
  std::optional<NodeSelector> nodes;
  // The UID of the first pod in reservedFor. Pods can share a claim, and only this one is charged.
  std::string first_user;

  bool operator==(const DeviceClaim&) const = default;
};

DeviceClaim decode_device_claim(Json claim);

// The names of the ResourceClaims that the pod has so far.
std::vector<std::string> decode_device_claim_names(Json pod);

void add_device_claim(PodSpec& pod, const DeviceClaim& claim);

// Joins each node's ResourceSlices. Both calls return the node whose devices changed, if any.
class ResourceSlices {
 public:
  std::optional<std::string> upsert(Json slice);
  std::optional<std::string> remove(const std::string& uid);

  DraDevices on(const std::string& node) const;

 private:
  struct Slice {
    std::string pool;
    std::int64_t generation = 0;
    DraDevices devices;
  };

  std::map<std::string, std::string> nodes_;                    // By the slice's UID.
  std::map<std::string, std::map<std::string, Slice>> slices_;  // By node, then UID.
};

}  // namespace weft
