// All that pod affinity and topology spread need to know about one pod. A profile never changes,
// and the pod's allocations share it.
#pragma once

#include <compare>
#include <memory>
#include <set>
#include <string>

#include "placement/model/pod_spec.h"

namespace weft {

struct PodProfile {
  std::string ns;
  Labels labels;
  bool terminating = false;
  PodRules rules;
  // The pod's node affinity and tolerations, if it has spread constraints that honor them.
  NodeRules nodes;

  auto operator<=>(const PodProfile&) const = default;
};

using SharedProfile = std::shared_ptr<const PodProfile>;

SharedProfile make_profile(const PodSpec& pod);

// Gives pods with equal profiles the same object.
class ProfilePool {
 public:
  SharedProfile share(SharedProfile profile);

 private:
  struct ByValue {
    bool operator()(const SharedProfile& a, const SharedProfile& b) const { return *a < *b; }
  };

  std::set<SharedProfile, ByValue> profiles_;
  std::size_t in_use_ = 0;  // When the unused ones were last dropped.
};

// Whether `make_profile` would return an equal profile.
bool is_profile_of(const PodProfile& profile, const PodSpec& pod);

}  // namespace weft
