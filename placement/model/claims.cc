#include "placement/model/claims.h"

#include <algorithm>

namespace weft {

bool ResourceClaim::has_finalizer() const {
  return std::ranges::count(finalizers, kClaimFinalizer) > 0;
}

bool ResourceClaim::is_reserved_for(const std::string& consumer) const {
  return std::ranges::count(consumers, consumer) > 0;
}

std::vector<std::string> list_claim_templates(const std::vector<ClaimRef>& claims) {
  std::vector<std::string> names;
  for (const ClaimRef& claim : claims) {
    if (!claim.template_name.empty()) names.push_back(claim.template_name);
  }
  return names;
}

ClaimedDevices to_claimed(const std::vector<dra::DeviceResult>& results, std::size_t claim) {
  ClaimedDevices devices;
  devices.reserve(results.size());
  for (const dra::DeviceResult& result : results) devices.push_back({result, claim});
  return devices;
}

std::string_view DeviceNeeds::delegation() const {
  const auto delegated = std::ranges::find_if(claims, &dra::ClaimSpec::is_delegated);
  return delegated == claims.end() ? std::string_view() : delegated->delegation;
}

}  // namespace weft
