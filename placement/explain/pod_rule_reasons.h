// Words for the pod affinity and topology spread rules that keep a pod waiting.
#pragma once

#include <string>

#include "placement/cluster/pod_filter.h"

namespace weft {

// Names the rule, as in "its pod affinity to app=db by zone".
std::string name_rule(const PodFilter::Rule& rule);

// Returns a phrase that completes "3 nodes with ...", for nodes on which the rule is broken.
std::string describe_broken_rule(const PodFilter::Rule& rule, bool has_label);

}  // namespace weft
