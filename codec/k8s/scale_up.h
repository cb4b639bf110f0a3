// What weft exchanges with node autoscalers: pods' annotations, ProvisioningRequests and
// CapacityBuffers.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/json.h"
#include "placement/model/pod_spec.h"
#include "placement/model/scale_up.h"

namespace weft {

ScaleUpMark decode_scale_up_mark(Json annotations);
// A merge patch for the pod.
std::string encode_scale_up_mark(const PodRef& pod, const ScaleUpMark& mark);

inline constexpr std::array kCapacityApis = {CapacityApi::provisioning_request,
                                             CapacityApi::capacity_buffer};
// The path of the API's objects in one namespace, which must be escaped, or in all if it is empty.
std::string capacity_collection(CapacityApi api, std::string_view ns = "");

// Returns nothing for an object that the weft of that name has not created.
std::optional<ObservedCapacityRequest> decode_capacity_request(CapacityApi api, Json object,
                                                               std::string_view scheduler_name);
std::string encode_capacity_request(const CapacityRequest& request,
                                    std::string_view scheduler_name);
std::string name_pod_template(const CapacityRequest& request, std::size_t pod_set);
std::string encode_pod_template(const CapacityRequest& request, std::size_t pod_set,
                                std::string_view scheduler_name);

}  // namespace weft
