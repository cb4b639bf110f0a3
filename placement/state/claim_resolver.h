// Joins a pod with its ResourceClaims. A pending pod gets what they ask for in its request, and a
// bound pod gets the devices that they have.
#pragma once

#include "placement/state/claims.h"
#include "placement/state/device_needs.h"

namespace weft {

class ClaimResolver {
 public:
  ClaimResolver(const State& state, Claims& claims) : state_(state), claims_(claims) {}

  void set_access(DraAccess access);
  DraAccess access() const { return {are_claims_known_, needs_.are_classes_known()}; }
  // Call this when the catalog's classes or kinds of device have changed.
  void forget_devices();

  // Call this with each spec that the watch shows, before the pod takes it.
  void resolve(PodSpec& pod);

 private:
  // Returns what the pod must ask of its node for that claim, which may be nothing.
  dra::ClaimSpec join(PodSpec& pod, const ClaimRef& ref, std::int64_t& other_parts);
  void resolve_later_members(PodSpec& pod);
  ClaimedDevices list_devices(const PodSpec& pod) const;
  std::int64_t count_parts(const ResourceClaim& claim) const;
  void imply_nvlink_domain(PodSpec& pod) const;

  const State& state_;
  Claims& claims_;
  DeviceNeedsBuilder needs_{claims_.catalog()};
  bool are_claims_known_ = true;
};

}  // namespace weft
