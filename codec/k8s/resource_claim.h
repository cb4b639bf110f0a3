// ResourceClaims, their templates, and the DeviceClasses that they name. Whatever weft does not
// understand in them is no error: it becomes the reason to leave a claim to kube-scheduler.
#pragma once

#include <string_view>

#include "base/json.h"
#include "placement/model/claims.h"

namespace weft {

ResourceClaim decode_resource_claim(Json claim, std::string_view scheduler_name);
ClaimTemplate decode_claim_template(Json claim_template);
dra::DeviceClass decode_device_class(Json device_class);

}  // namespace weft
