// The pods that an owner creates. A pod set is all the pods of one template.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "codec/workloads/conventions.h"
#include "placement/model/request.h"
#include "placement/model/roles.h"

namespace weft {

struct PodSet {
  std::string name;
  std::string scheduler;         // The template's schedulerName.
  std::string leader_scheduler;  // The same for the first pod of each group.
  int groups = 1;
  int each = 1;
  int minimum = 1;      // How many of its pods the owner needs to start.
  int completions = 0;  // How many must complete in all, if the owner counts that.
  int completed = 0;
  int stage = 0;
  int after_end_of = -1;  // The last stage that must end before these pods are created, or -1.
  Role replica;           // Each replica is a sub-role like this one, if it has a minimum.
  Request request;
  std::vector<std::string> claim_templates;

  int pods() const { return groups * each; }
  bool operator==(const PodSet&) const = default;
};

// Throws BadInput, naming the field, for minimums or dependencies that cannot be met.
std::vector<PodSet> decode_pod_sets(Json object, const Kind& kind);
// Returns one pod template for each pod set.
std::vector<Json> find_pod_templates(Json object, const Kind& kind);

}  // namespace weft
