// Detects likely mistakes in a pod, such as misspelled keys, that would otherwise be silently
// ignored.
#pragma once

#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

// Throws BadInput. `keys` are the pod's annotations and labels.
void refuse_slips(const Labels& keys, const Resources& wanted);

}  // namespace weft
