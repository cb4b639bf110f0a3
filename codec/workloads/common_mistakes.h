// What a pod's author surely did not mean, and would otherwise be passed over in silence.
#pragma once

#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

// Throws BadInput. `keys` are the pod's annotations and labels.
void refuse_slips(const Labels& keys, const Resources& wanted);

}  // namespace weft
