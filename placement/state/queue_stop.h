// Words why a queue admits nothing new.
#pragma once

#include "placement/model/reason.h"
#include "quota/accounts.h"

namespace weft {

// For a queue that has a stop.
Refusal describe_stop(QueueId queue, const Accounts& accounts);

}  // namespace weft
