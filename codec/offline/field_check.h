// Finds a manifest's misspelt and misplaced fields, which would otherwise be planned as absent.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace weft {

// Throws BadInput with the path of the first field that is wrong. A field of an operator's own that
// resembles no known one may come from a newer version of it, so it only gets one of the returned
// notes. Objects of kinds that weft does not read are not checked.
std::vector<std::string> check_fields(Json object);

}  // namespace weft
