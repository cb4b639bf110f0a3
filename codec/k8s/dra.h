// Dynamic resource allocation (DRA): the objects of resource.k8s.io, and a pod's references to
// them.
#pragma once

#include <array>
#include <string_view>

#include "base/json.h"
#include "placement/model/claims.h"

namespace weft {

struct DraCollection {
  std::string_view path;
  std::string_view kind;
};

inline constexpr DraCollection kResourceSlices{"/apis/resource.k8s.io/v1/resourceslices",
                                               "ResourceSlice"};
inline constexpr DraCollection kDeviceClasses{"/apis/resource.k8s.io/v1/deviceclasses",
                                              "DeviceClass"};
inline constexpr DraCollection kResourceClaims{"/apis/resource.k8s.io/v1/resourceclaims",
                                               "ResourceClaim"};
inline constexpr DraCollection kClaimTemplates{"/apis/resource.k8s.io/v1/resourceclaimtemplates",
                                               "ResourceClaimTemplate"};

// A DeviceTaintRule is served in another version by each release of Kubernetes, if at all.
inline constexpr auto kDraCollections = std::to_array<DraCollection>({
    kResourceSlices,
    kDeviceClasses,
    kResourceClaims,
    kClaimTemplates,
    {"/apis/resource.k8s.io/v1/devicetaintrules", "DeviceTaintRule"},
    {"/apis/resource.k8s.io/v1beta2/devicetaintrules", "DeviceTaintRule"},
    {"/apis/resource.k8s.io/v1alpha3/devicetaintrules", "DeviceTaintRule"},
});

// Not thread-safe, since the devices of the slices that it decodes share their memory.
class DraDecoder {
 public:
  // A claim counts as marked if the weft of that name has annotated it.
  explicit DraDecoder(std::string scheduler_name) : scheduler_name_(std::move(scheduler_name)) {}

  // `kind` is that of one of the collections.
  DraObject decode(std::string_view kind, Json object);

 private:
  const std::string scheduler_name_;
  dra::DeviceInterner devices_;
};

std::vector<ClaimRef> decode_claim_refs(Json pod);

}  // namespace weft
