// What today's readers make of settings and pod keys, which have no encoder to check them with.
//
// The names in the JSON appear in the recorded fixtures. When a struct changes, keep them as they
// are and change only the expression that supplies the value.
#pragma once

#include <string_view>

#include "base/json_writer.h"

namespace weft::compatibility {

// Throws BadInput if the settings are refused.
JsonValue describe_settings(std::string_view yaml);

// Of a pod that has no owner. A bad value shows under "invalid".
JsonValue describe_pod(const JsonValue& pod);

}  // namespace weft::compatibility
