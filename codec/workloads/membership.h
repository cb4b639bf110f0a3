// Works out a pod's gang from its own keys and those of the objects that it refers to.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codec/workloads/owner.h"
#include "placement/model/pod_spec.h"

namespace weft {

// The parts of a pod that can only be interpreted together with other objects.
struct PodHints {
  // The pod's annotations and labels, plus a few fields of its spec under the names that
  // codec/workloads/conventions.cc uses.
  Labels keys;
  std::string controller_kind;
  std::string controller_name;
  std::string controller_uid;
  std::vector<std::string> claims;
  std::vector<std::string> device_claims;
  // Some ResourceClaims have not been created from templates yet.
  bool lacks_device_claims = false;
};

// Whether other objects, such as owners or ResourceClaims, can affect the pod's PodSpec.
bool refers_to_others(const PodSpec& spec, Json pod);
PodHints decode_hints(Json pod);

struct Lookup {
  enum State : std::uint8_t {
    found,
    missing,      // The kind has been listed, and this object does not exist.
    deleted,      // The object is missing, but an earlier lookup for this pod found it.
    not_listed,   // The kind has not been listed yet.
    unavailable,  // The cluster does not serve the kind, or weft may not read it.
  };
  State state = missing;
  const Owner* owner = nullptr;
};

// `name` is in the pod's namespace, for the kinds that have one.
using FindOwner = std::function<Lookup(const Kind& kind, const std::string& name)>;

// Fills in the pod's gang membership, its preference for spot nodes, and its volumes' node
// affinity. A bad value sets `pod.invalid` to a message that names the key.
void resolve_membership(PodSpec& pod, const PodHints& hints, const FindOwner& find);

}  // namespace weft
