// A node's DRA devices: whether a request's claims fit, and what the devices add to an allocation.
#pragma once

#include <memory>

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

// Whether the request takes devices on that node, through claims or as an extended resource.
bool takes_devices(const Node& node, const Request& request);
// The whole GPUs that the request gets from the node's device plugin.
std::int64_t count_plugin_gpus(const Node& node, const Request& request);

// Both return null if the request does not fit. The second ignores the request's locality unless
// it is told otherwise.
DeviceAllocator::Selection select_devices(const Node& node, const Request& request);
DeviceAllocator::Selection select_devices_if_empty(const Node& node, const Request& request,
                                                   Locality locality = {});
// The same for one claim of a pod that is bound already, on the given cards if there are any.
ClaimedDevices select_for_claim(const Node& node, const Request& request, std::size_t claim,
                                GpuSet cards);
// How many pods with the request could get devices, up to `limit`.
int count_selections(const Node& node, const Request& request, int limit);
int count_selections_if_empty(const Node& node, const Request& request, int limit);

// The GPU parts that the request comes to on the node, now or else if the node were empty.
std::int64_t parts_on(const Node& node, const Request& request);

ClaimedDevices name_devices(const Node& node, const DeviceSelection& selection);
// Gives the devices to an allocation that has the request's resources. Their GPUs replace the
// request's estimate.
void add_devices(Allocation& allocation, const Node& node, const Request& request,
                 ClaimedDevices devices);

// The allocation as it was before `add_devices`.
Allocation without_devices(Allocation allocation, const Node& node, const Request& request);

// Whether the devices exist, and are free beside `taken`, or beside the node's allocations.
bool are_free_beside(const Node& node, const ClaimedDevices& devices, const ClaimedDevices& taken);
bool are_devices_free(const Node& node, const ClaimedDevices& devices);
// Whether they are free, and still meet the request's claims. They must be released first.
bool do_devices_meet(const Node& node, const Request& request, const ClaimedDevices& devices);

// Brings `Node::dra` up to date with the node's allocations.
void count_taken_devices(Node& node);

}  // namespace weft
