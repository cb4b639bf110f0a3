// What DRA drivers and administrators publish about devices.
#pragma once

#include "base/json.h"
#include "dra/catalog.h"

namespace weft {

dra::ResourceSlice decode_resource_slice(Json slice, dra::DeviceInterner& interner);
dra::DeviceTaintRule decode_taint_rule(Json rule);

}  // namespace weft
