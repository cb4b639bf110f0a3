// Describes, for an autoscaler, the capacity that a waiting gang needs.
#pragma once

#include <span>
#include <vector>

#include "placement/model/scale_up.h"
#include "placement/state/gang_status.h"

namespace weft {

// `members` are the waiting members that the gang needs, or may have within its quota. A
// ProvisioningRequest asks for them and for the later stages. CapacityBuffers ask only for what the
// autoscaler cannot see in the pending pods: later stages, and a required domain.
std::vector<CapacityRequest> describe_capacity(CapacityApi api, const Gang& gang,
                                               const GangStatus& status,
                                               std::span<Pod* const> members, Planner& planner,
                                               const Cluster& cluster);

}  // namespace weft
