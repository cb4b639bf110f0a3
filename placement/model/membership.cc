#include "placement/model/membership.h"

#include "base/text.h"

namespace weft {

std::string Membership::outer_owner() const {
  // weft reads a ReplicaSet, but people know its Deployment.
  if (!owners.empty() && owners.back().starts_with("deployment/")) return owners.back();
  return owner->ref ? to_lower(owner->ref.kind) + '/' + owner->ref.name : "";
}

}  // namespace weft
