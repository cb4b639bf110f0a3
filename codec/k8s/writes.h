// The bodies of weft's writes to the API server.
#pragma once

#include <string>
#include <string_view>

#include "placement/model/effects.h"

namespace weft {

// With an empty `version` the Binding is tied to the pod's UID alone.
std::string encode_binding(const PodRef& pod, const Decision& decision, std::string_view version);

// Merge patches, which fail if the name now belongs to another pod.
std::string encode_nomination(const PodRef& pod, std::string_view node);
std::string encode_touch(const PodRef& pod, std::string_view token);

// A strategic merge patch, which leaves other scheduling gates in place.
std::string encode_ungating(const PodRef& pod);
std::string encode_eviction(const PodRef& pod);

// Merge patches of a node.
std::string encode_node_mark(const NodeMark& mark);
std::string encode_mig_reconfigure(const MigReconfigure& change);
std::string encode_utilization_request(const UtilizationRequest& request);

// Returns the namespace in which to create the Event.
std::string_view event_namespace(const Event& event);
std::string encode_event(const Event& event, std::string_view instance, Time now);

}  // namespace weft
