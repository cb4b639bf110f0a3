// Works out what a pod's owner says about it apart from its gang: who gets its Events, which
// version of a service it is, and whether it may start again after passing its runtime limit.
#pragma once

#include <optional>
#include <string>

#include "codec/workloads/references.h"

namespace weft {

// The pod must have its gang's name.
Ownership read_ownership(const PodSpec& pod, const PodHints& hints, const Reference& controller,
                         const FindOwner& find);

// Throws BadInput if the pod's task has passed its runtime limit before.
void refuse_overrun(const Ownership& ownership);

bool keeps_replicas_running(std::string_view controller_kind);
std::optional<std::string_view> find_deployment(const PodHints& hints);

// For an owner that has one gang for each of its groups, the number of the pod's group.
std::optional<std::int64_t> find_group_index(const PodHints& hints, const Reference& controller);
// The name under which one such gang is retired, when the owner is scaled down.
std::string name_group_controller(const std::string& uid, std::int64_t group);

}  // namespace weft
