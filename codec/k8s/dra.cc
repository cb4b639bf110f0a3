#include "codec/k8s/dra.h"

#include <algorithm>

#include "codec/k8s/resource_claim.h"
#include "codec/k8s/resource_slice.h"

namespace weft {

DraObject DraDecoder::decode(std::string_view kind, Json object) {
  if (kind == kResourceSlices.kind) return decode_resource_slice(object, devices_);
  if (kind == kDeviceClasses.kind) return decode_device_class(object);
  if (kind == kResourceClaims.kind) return decode_resource_claim(object, scheduler_name_);
  if (kind == kClaimTemplates.kind) return decode_claim_template(object);
  return decode_taint_rule(object);
}

// A status entry without a claim's name says that the pod needs none.
std::vector<ClaimRef> decode_claim_refs(Json pod) {
  std::vector<ClaimRef> refs;
  const std::vector<Json> statuses = pod["status"]["resourceClaimStatuses"].items();
  for (const Json entry : pod["spec"]["resourceClaims"].items()) {
    ClaimRef ref{entry["resourceClaimName"].string(), entry["resourceClaimTemplateName"].string()};
    const auto status = std::ranges::find(statuses, entry["name"].text(),
                                          [](Json each) { return each["name"].text(); });
    if (ref.name.empty() && status != statuses.end()) {
      ref.name = (*status)["resourceClaimName"].text();
      if (ref.name.empty()) continue;
    }
    if (ref.name.empty() || std::ranges::count(refs, ref.name, &ClaimRef::name) == 0) {
      refs.push_back(std::move(ref));
    }
  }
  return refs;
}

}  // namespace weft
